// The parts of the page that the first screen does without.
import { h } from "preact";
import { openDialog } from "../ui/Dialog";
import { lazy } from "../ui/lazy";

export const TaskPage = lazy(() => import("../task/TaskPage"));
export const Settings = lazy(() => import("../screens/Settings"));
export const Usage = lazy(() => import("../screens/Usage"));
export const NewTask = lazy(() => import("../screens/NewTask"));

export const openNewTask = () => NewTask.preload().then(() => openDialog(h(NewTask, {})));

import { signal } from "@preact/signals";
import type { Task } from "../api/types";

/** The state of the work that the Changes tab shows. A merge takes exactly that, or nothing. */
export const reviewed = signal<string | null>(null);
/** Rises when a merge is refused, so that the tab looks at the work again. */
export const refusedMerges = signal(0);

export const canMerge = (task: Task) =>
  task.actions.includes("accept") && Boolean(task.workspace?.branch && task.workspace.target);

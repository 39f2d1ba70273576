import "../styles/task.css";
import "../styles/feed.css";
import "../styles/reports.css";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { connection, epoch } from "../api/connection";
import { useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Task } from "../api/types";
import { narrow } from "../state/device";
import { navigate, query, route, setQuery } from "../state/route";
import { deleted, learn, onScreen, remove, tasks } from "../state/tasks";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { lazy } from "../ui/lazy";
import { moveFocus } from "../ui/Menu";
import { Empty, Waiting } from "../ui/Notes";
import { ScreenHead, Title } from "../ui/parts";
import { pathOf } from "../ui/TaskCard";
import { Activity } from "./Activity";
import { Dock } from "./Dock";
import { Feed } from "./feed";
import { Header } from "./Header";
import { Inspector, inspecting, openInspector, refusalsOf } from "./Inspector";
import { Prompt } from "./Prompt";
import { Summary } from "./Summary";

const Changes = lazy(() => import("./Changes"));
const TABS = { activity: "Activity", summary: "Summary", prompt: "Prompt", changes: "Changes" };
type Tab = keyof typeof TABS;

export default function TaskPage({ id }: { id: string }) {
  const feed = useMemo(() => new Feed(id), [id]);
  const fetched = useLoad(id, async () => {
    const known = tasks.peek().get(id)?.revision ?? 0;
    const task = await get<Task>(`/tasks/${id}`);
    // Only a restored backup takes a revision back, and then nothing on screen holds.
    if (task.revision < known) location.reload();
    learn([task]);
    // Any unique prefix of an id works.
    if (task.id !== id) navigate(pathOf(task) + route.value.search, true);
  });
  const task = tasks.value.get(id);
  const missing = fetched.problem?.status === 404;

  useLayoutEffect(() => {
    onScreen.id = id;
    return () => feed.close();
  }, [feed]);
  useLayoutEffect(() => feed.reach(task?.revision ?? 0), [task?.revision, epoch.value]);
  useEffect(() => {
    if (missing && task) remove([id]);
  }, [missing]);

  if (task) return <Page task={task} feed={feed} />;
  return (
    <>
      <ScreenHead title="Task" />
      {missing || deleted.value.has(id) ? (
        <Empty icon="search" title="There is no such task">
          <p>It may have been deleted.</p>
          <a href="/tasks">Go to the board</a>
        </Empty>
      ) : (
        <div class="column">
          <Waiting {...fetched} />
          <a href="/tasks">Go to the board</a>
        </div>
      )}
    </>
  );
}

function Page({ task, feed }: { task: Task; feed: Feed }) {
  const tabs = (Object.keys(TABS) as Tab[]).filter(
    (t) => t !== "changes" || task.workspace?.branch,
  );
  const tab = tabs.find((name) => name === query("tab")) ?? "activity";
  const refusals = refusalsOf(feed);
  return (
    <div class="task">
      <Title>{task.title}</Title>
      <div class="task-main" inert={inspecting.value && narrow.value}>
        <Header task={task} cautions={task.warnings.length + refusals.length} />
        <RestartRow task={task} />
        <div
          class="tabs"
          role="tablist"
          aria-label="Task"
          onKeyDown={(event) => moveFocus(event, "[role=tab]", "ArrowLeft", "ArrowRight")?.click()}
        >
          {tabs.map((name) => (
            <button
              key={name}
              type="button"
              role="tab"
              id={`tab-${name}`}
              aria-controls={`panel-${name}`}
              aria-selected={name === tab}
              tabIndex={name === tab ? 0 : -1}
              onClick={() => setQuery("tab", name === "activity" ? "" : name)}
            >
              {TABS[name]}
            </button>
          ))}
        </div>
        <div class="panels">
          {tabs.map((name) => (
            <Panel key={name} name={name} shown={name === tab}>
              {name === "activity" && <Activity task={task} feed={feed} />}
              {name === "summary" && <Summary task={task} shown={name === tab} />}
              {name === "prompt" && <Prompt task={task} />}
              {name === "changes" && <Changes task={task} shown={name === tab} />}
            </Panel>
          ))}
        </div>
        <Dock task={task} feed={feed} tab={tab} />
      </div>
      {inspecting.value && <Inspector task={task} refusals={refusals} />}
    </div>
  );
}

type PanelProps = { name: Tab; shown: boolean; children: ComponentChildren };

/** Once visited a panel stays, out of sight, with its folds and its place. */
function Panel({ name, shown, children }: PanelProps) {
  const visited = useRef(false);
  visited.current ||= shown;
  return (
    <div
      role="tabpanel"
      id={`panel-${name}`}
      aria-labelledby={`tab-${name}`}
      class={name === "activity" ? "panel" : "panel panel-scroller"}
      tabIndex={name === "activity" ? undefined : 0}
      inert={!shown}
    >
      {visited.current && children}
    </div>
  );
}

/** The one line about the task's connection: a restart that it survived, or real warnings. */
function RestartRow({ task: { warnings, continuity } }: { task: Task }) {
  const warned = warnings.length > 0;
  if (!warned && (!continuity || connection.value === "lost")) return null;
  return (
    <div class={warned ? "restart-row tone-warning" : "restart-row"}>
      <Icon name={warned ? "alert" : "restart"} />
      <span>{warned ? warnings.map(({ text }) => text).join(" · ") : continuity}</span>
      <Button look="link" onClick={() => openInspector(warned ? "cautions" : "supervision")}>
        Details
      </Button>
    </div>
  );
}

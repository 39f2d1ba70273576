import "../styles/task.css";
import "../styles/feed.css";
import "../styles/reports.css";
import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { connection } from "../api/connection";
import type { Task } from "../api/types";
import { narrow } from "../state/device";
import { query, setQuery } from "../state/route";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { lazy } from "../ui/lazy";
import { moveFocus } from "../ui/Menu";
import { Title } from "../ui/parts";
import { Activity } from "./Activity";
import { Dock } from "./Dock";
import type { Feed } from "./feed";
import { Header } from "./Header";
import { Inspector, inspecting, openInspector, refusalsOf } from "./Inspector";
import { Prompt } from "./Prompt";
import { Summary } from "./Summary";

const Changes = lazy(() => import("./Changes"));
const TABS = { activity: "Activity", summary: "Summary", prompt: "Prompt", changes: "Changes" };
type Tab = keyof typeof TABS;

export default function TaskPage({ task, feed }: { task: Task; feed: Feed }) {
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

import { useState } from "preact/hooks";
import { type Post, useAction } from "../api/hooks";
import { download, Problem } from "../api/http";
import type { Api, Task } from "../api/types";
import { phone } from "../state/device";
import { lastList, navigate } from "../state/route";
import { inbox, isFinished, remove, tasks } from "../state/tasks";
import { agentName, lastPart, usd } from "../text/format";
import { Button } from "../ui/Button";
import { Confirm, closeDialog, Dialog, openDialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { type Item, Menu } from "../ui/Menu";
import { ProblemNote } from "../ui/Notes";
import { Indicator, submits } from "../ui/parts";
import { closeInspector, inspecting, openInspector } from "./Inspector";
import { act } from "./steps";

export function Header({ task, cautions }: { task: Task; cautions: number }) {
  const action = useAction();
  const { settings, workspace, parent } = task;
  const others = inbox.value.filter(({ id }) => id !== task.id).length;
  const mode = settings.mode_label ?? settings.mode;
  return (
    <header class="task-head">
      {phone.value && (
        <a
          class="button quiet back"
          href={lastList.href}
          aria-label={others ? `Back, ${others} more waiting` : "Back"}
        >
          <Icon name="back" />
          {others > 0 && <span class="badge">{others}</span>}
        </a>
      )}
      <h1 dir="auto" title={task.title}>
        {task.title}
      </h1>
      <div class="task-tools">
        <Button
          id="inspect"
          look="quiet"
          icon="inspector"
          label={cautions ? `Inspector, ${cautions} to look at` : "Inspector"}
          aria-expanded={inspecting.value}
          onClick={() => (inspecting.value ? closeInspector() : openInspector())}
        >
          {cautions > 0 && <span class="badge caution">{cautions}</span>}
        </Button>
        <Menu label="More actions" items={menuOf(task, (work) => action.run("menu", work))} />
      </div>
      <p class="meta task-meta">
        <span role="status">
          <Indicator task={task} />
        </span>
        {task.archived && <span class="tag">Archived</span>}
        {parent && (
          <a class="clipped" href={`/tasks/${parent}`}>
            Part of {tasks.value.get(parent)?.title ?? "another task"}
          </a>
        )}
        <span>{agentName(task)}</span>
        {mode && <span>Mode: {mode}</span>}
        {!phone.value && (
          <span class="with-icon" title={workspace?.path ?? task.cwd}>
            <Icon name={workspace?.branch ? "branch" : "folder"} />
            <span class="clipped">{workspace?.branch ?? lastPart(task.cwd)}</span>
          </span>
        )}
        <span>{costText(task)}</span>
      </p>
      <ProblemNote problem={action.problem} />
    </header>
  );
}

function costText({ cost, budget }: Task) {
  if (cost === null)
    return budget === null ? "Cost unknown" : `Cost unknown, budget ${usd(budget)}`;
  return budget === null ? usd(cost) : `${usd(cost)} of ${usd(budget)}`;
}

function menuOf(task: Task, run: (work: (post: Post) => Promise<unknown>) => void): Item[] {
  const can = (action: Task["actions"][number]) => task.actions.includes(action);
  const does = (label: string, verb: string) => ({
    label,
    choose: () => run((post) => act(post, task, verb)),
  });
  const exports = (label: string, format: string, ending: string) => ({
    label,
    choose: () =>
      run(() => download(`/tasks/${task.id}/export?format=${format}`, task.id + ending)),
  });
  const asks = (yes: string, text: string, work: (post: Post) => Promise<unknown>) => ({
    label: `${yes}…`,
    danger: true,
    choose: () => openDialog(<Confirm title={`${yes}?`} text={text} yes={yes} work={work} />),
  });

  async function erase(post: Post) {
    const { kept } = await post<Api["Pruned"]>(`/tasks/${task.id}/delete`);
    if (kept?.[task.id]) throw new Problem(kept[task.id] ?? "", 409);
    navigate("/tasks");
    remove([task.id]);
  }

  const items = [
    { label: "Rename…", choose: () => openDialog(<Rename task={task} />) },
    can("archive") && does("Archive", "archive"),
    can("unarchive") && does("Unarchive", "unarchive"),
    exports("Export as Markdown", "markdown", ".md"),
    exports("Export as JSON", "json", ".json"),
    can("stop_turn") && does("Stop turn", "stop-turn"),
    can("cancel") && asks("Cancel the task", CANCEL, (post) => act(post, task, "cancel")),
    can("abandon") && asks("Abandon the task", ABANDON, (post) => act(post, task, "abandon")),
    (isFinished(task) || task.archived) && asks("Delete the task", DELETE, erase),
  ];
  return items.filter((item) => item !== false);
}

const CANCEL = "Its processes and sub-tasks are stopped. What it has already done is not undone.";
const ABANDON =
  "Its machine cannot be reached, so its processes may still be running. They are recorded as unconfirmed.";
const DELETE = "Its activity, requests and artifacts are removed. This cannot be undone.";

function Rename({ task }: { task: Task }) {
  const [title, setTitle] = useState(task.title);
  const action = useAction();
  const save = (post: Post) => act(post, task, "rename", { title: title.trim() }).then(closeDialog);
  return (
    <Dialog title="Rename the task">
      <form onSubmit={submits(() => action.run("save", save))}>
        <div class="dialog-body">
          <label class="field">
            Title
            <input
              autofocus
              required
              maxLength={200}
              value={title}
              onInput={(event) => setTitle(event.currentTarget.value)}
            />
          </label>
          <ProblemNote problem={action.problem} />
        </div>
        <div class="dialog-foot">
          <Button type="submit" look="primary" action={action} name="save">
            Save
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

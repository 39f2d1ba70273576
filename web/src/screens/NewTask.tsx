import { useLayoutEffect } from "preact/hooks";
import { server } from "../api/connection";
import { type Post, useAction, useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Api, Page, Task } from "../api/types";
import { navigate } from "../state/route";
import { stored } from "../state/stored";
import { learn, listed } from "../state/tasks";
import { Button } from "../ui/Button";
import { closeDialog, Dialog } from "../ui/Dialog";
import { ProblemNote, toast } from "../ui/Notes";
import { Fold, submitOnCtrlEnter, submits } from "../ui/parts";
import { pathOf } from "../ui/TaskCard";

/** Stands for a plain command in the list of agents. */
const COMMAND = "$";
const BLANK = {
  ...{ prompt: "", agent: "", cwd: "", model: "", budget: "" },
  ...{ title: "", minutes: "", runner: "", inPlace: false, held: false },
};
type Draft = typeof BLANK;
type Named<T> = { [K in keyof Draft]: Draft[K] extends T ? K : never }[keyof Draft];

const STATUS = {
  installed: "",
  through_npx: "",
  downloadable: " (not downloaded)",
  missing: " (not installed)",
};

const draft = stored("new-task", BLANK);
const change = (changes: Partial<Draft>) => {
  draft.value = { ...draft.value, ...changes };
};

function bodyOf(form: Draft): Partial<Api["NewTask"]> {
  const work =
    form.agent === COMMAND
      ? {
          command: ["sh", "-c", form.prompt],
          title: form.prompt.trim().split("\n")[0]?.slice(0, 80),
        }
      : {
          agent: form.agent || undefined,
          prompt: form.prompt,
          model: form.model.trim() || undefined,
          in_place: form.inPlace && !form.runner,
        };
  return {
    ...work,
    ...(form.title.trim() && { title: form.title.trim() }),
    ...(form.budget && { budget: Number(form.budget) }),
    ...(form.minutes && { timeout: Number(form.minutes) * 60 }),
    ...(form.runner && { runner: form.runner }),
    cwd: form.cwd.trim(),
    start: !form.held,
  };
}

export default function NewTask() {
  const action = useAction();
  const agents = useLoad("agents", () => get<Page<Api["AgentInfo"]>>("/agents")).value?.items ?? [];
  const folders = [...new Set(listed.value.map((task) => task.cwd))].slice(0, 20);
  const runners = server.value?.runners ?? [];
  // Unless another is chosen, the agent and the folder are those of the latest task.
  const latest = listed.value.find((task) => agents.some(({ name }) => name === task.agent));
  const preferred = latest?.agent ?? (agents.find((agent) => agent.default) ?? agents[0])?.name;
  const form = {
    ...draft.value,
    agent: draft.value.agent || (preferred ?? ""),
    runner: runners.includes(draft.value.runner) ? draft.value.runner : "",
  };
  const plain = form.agent === COMMAND;
  const download = action.problem?.document.package;

  useLayoutEffect(() => change({ cwd: draft.value.cwd || (folders[0] ?? "") }), []);

  async function create(post: Post) {
    const task = await post<Task>("/tasks", bodyOf(form));
    learn([task]);
    draft.value = { ...BLANK, agent: form.agent, cwd: form.cwd, runner: form.runner };
    closeDialog();
    navigate(pathOf(task));
    if (task.note) toast(task.note);
  }

  async function allowAndCreate(post: Post) {
    await post(`/agents/${encodeURIComponent(form.agent)}/allow-download`);
    await create(post);
  }

  return (
    <Dialog title="New task">
      <form onSubmit={submits(() => action.run("create", create))}>
        <div class="dialog-body">
          <label class="field">
            {plain ? "Command" : "Prompt"}
            <textarea
              autofocus
              required
              rows={5}
              class={plain ? "mono" : ""}
              placeholder={plain ? "make test" : "What should the agent do?"}
              value={form.prompt}
              onInput={(event) => change({ prompt: event.currentTarget.value })}
              onKeyDown={submitOnCtrlEnter}
            />
          </label>
          <div class="fields">
            <label class="field">
              Agent
              <select
                value={form.agent}
                onChange={(event) => change({ agent: event.currentTarget.value, model: "" })}
              >
                {agents.map(({ name, status }) => (
                  <option key={name} value={name}>
                    {name + STATUS[status]}
                  </option>
                ))}
                <option value={COMMAND}>Plain command</option>
              </select>
            </label>
            {!plain && <Input name="model" label="Model" placeholder="The agent's default" />}
          </div>
          <div class="fields uneven">
            <Input
              name="cwd"
              label="Folder"
              required
              list="folders"
              autocapitalize="off"
              spellcheck={false}
              placeholder="A full path on the server's machine"
            />
            <datalist id="folders">
              {folders.map((folder) => (
                <option key={folder} value={folder} />
              ))}
            </datalist>
            <Input name="budget" label="Budget in USD" placeholder="No limit" {...AMOUNT} />
          </div>
          {!plain && form.budget && reportsNoCost(agents, form.agent) && (
            <p class="hint">This agent reports no cost, so a budget cannot stop it.</p>
          )}
          {runners.length > 0 && (
            <label class="field">
              Runs on
              <select
                value={form.runner}
                onChange={(event) => change({ runner: event.currentTarget.value })}
              >
                <option value="">The server's machine</option>
                {runners.map((name) => (
                  <option key={name}>{name}</option>
                ))}
              </select>
            </label>
          )}
          {!plain && !form.runner && (
            <Check name="inPlace" label="Work in the folder itself, not in a git worktree" />
          )}
          <Fold summary="More options">
            {() => (
              <div class="stack">
                <div class="fields">
                  <Input name="title" label="Title" maxLength={200} placeholder="From the prompt" />
                  <Input
                    name="minutes"
                    label="Time limit in minutes"
                    placeholder="No limit"
                    {...AMOUNT}
                  />
                </div>
                <Check name="held" label="Keep it waiting until I start it" />
              </div>
            )}
          </Fold>
          <ProblemNote problem={action.problem} />
        </div>
        <div class="dialog-foot">
          {typeof download === "string" && (
            <Button action={action} onClick={() => action.run("create", allowAndCreate)}>
              Download {download} and start
            </Button>
          )}
          <Button type="submit" look="primary" action={action} name="create">
            {form.held ? "Create task" : "Start task"}
          </Button>
        </div>
      </form>
    </Dialog>
  );
}

const AMOUNT = { type: "number", inputMode: "decimal", min: 0, step: "any" } as const;

function reportsNoCost(agents: Api["AgentInfo"][], name: string) {
  return agents.find((agent) => agent.name === name)?.reports_cost === false;
}

type InputProps = { name: Named<string>; label: string; [attribute: string]: unknown };

function Input({ name, label, ...rest }: InputProps) {
  return (
    <label class="field">
      {label}
      <input
        autocomplete="off"
        {...rest}
        value={draft.value[name]}
        onInput={(event) => change({ [name]: event.currentTarget.value })}
      />
    </label>
  );
}

function Check({ name, label }: { name: Named<boolean>; label: string }) {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={draft.value[name]}
        onChange={(event) => change({ [name]: event.currentTarget.checked })}
      />
      {label}
    </label>
  );
}

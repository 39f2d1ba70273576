import { batch, signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";
import type { Api, Request, Task } from "../api/types";
import { subject } from "../requests/RequestCard";
import { narrow } from "../state/device";
import { agentName, duration, isTime, moment, usd, verdict } from "../text/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Fact, useSome } from "../ui/parts";
import type { Feed } from "./feed";

type Section = "top" | "cautions" | "supervision";

export const inspecting = signal(false);
const technical = signal(false);
/** Where the keyboard goes next. */
const wanted = signal<Section | null>(null);
let opener: HTMLElement | null = null;

export function openInspector(section: Section = "top") {
  opener = section === "top" ? null : document.querySelector(".restart-row button");
  batch(() => {
    inspecting.value = true;
    wanted.value = section;
    if (section === "supervision") technical.value = true;
  });
}

export function closeInspector() {
  inspecting.value = false;
  // After the page behind it has stopped being inert.
  queueMicrotask(() =>
    (opener?.isConnected ? opener : document.getElementById("inspect"))?.focus(),
  );
}

export function refusalsOf(feed: Feed) {
  const refused = (request: Request) =>
    request.state === "denied" || (request.kind === "approval" && request.expiry === "timed_out");
  return [...feed.requests.value.values()].filter(refused).reverse();
}

export function Inspector({ task, refusals }: { task: Task; refusals: Request[] }) {
  const [shown, more] = useSome(refusals, 10);
  const { settings, workspace } = task;

  useLayoutEffect(() => {
    if (wanted.value) document.getElementById(`inspector-${wanted.value}`)?.focus();
    wanted.value = null;
  }, [wanted.value]);

  function onKeyDown(event: KeyboardEvent) {
    if (event.key === "Escape") closeInspector();
  }

  return (
    <>
      {narrow.value && <div class="scrim" aria-hidden="true" onClick={closeInspector} />}
      <aside class="inspector" aria-label="Inspector" onKeyDown={onKeyDown}>
        <div class="section-head">
          <h2 id="inspector-top" tabIndex={-1}>
            Inspector
          </h2>
          <Button look="quiet" icon="close" label="Close the inspector" onClick={closeInspector} />
        </div>
        {task.warnings.length + refusals.length > 0 && (
          <section id="inspector-cautions" tabIndex={-1} aria-labelledby="cautions-name">
            <h3 id="cautions-name">Refusals &amp; warnings</h3>
            <ul class="cautions">
              {task.warnings.map(({ code, text }) => (
                <li key={code} class="tone-warning">
                  <Icon name="alert" />
                  {text}
                </li>
              ))}
              {shown.map((request) => (
                <li key={request.id}>
                  <Icon name="canceled" />
                  <span>
                    <span class="subject">{subject(request)}</span>
                    <small>{verdict(request)}</small>
                  </span>
                </li>
              ))}
            </ul>
            {more}
          </section>
        )}
        <dl class="facts">
          <Fact name="Agent">{agentName(task)}</Fact>
          <Fact name="Model">{settings.model_label ?? settings.model}</Fact>
          <Fact name="Mode">{settings.mode_label ?? settings.mode}</Fact>
          <Fact name="Runs on">{task.runner}</Fact>
          <Fact name="Folder">{task.cwd}</Fact>
          <Fact name="Workspace">{workspace?.present !== false && workspace?.path}</Fact>
          <Fact name="Branch">{workspace?.branch}</Fact>
          <Fact name="Merged as">{workspace?.merged?.slice(0, 10)}</Fact>
          <Fact name="Budget">{task.budget !== null && usd(task.budget)}</Fact>
          <Fact name="Time limit">{task.timeout !== null && duration(task.timeout)}</Fact>
          <Fact name="Created">{moment(task.created_at)}</Fact>
        </dl>
        <details
          class="fold technical"
          open={technical.value}
          onToggle={(event) => {
            technical.value = event.currentTarget.open;
          }}
        >
          <summary>
            <Icon name="chevron" />
            Technical info
          </summary>
          <dl class="facts">
            <Fact name="Task id">{task.id}</Fact>
            <Fact name="Revision">{task.revision}</Fact>
          </dl>
          <Supervision task={task} />
        </details>
      </aside>
    </>
  );
}

function Supervision({ task }: { task: Task }) {
  const known: Partial<Task["supervision"]> = task.supervision ?? {};
  const history = Array.isArray(known.history) ? known.history : [];
  return (
    <section id="inspector-supervision" tabIndex={-1} aria-labelledby="supervision-name">
      <h3 id="supervision-name">Supervision</h3>
      {!known.keeper && !known.liveness && <p class="hint">No process has been recorded.</p>}
      {task.parked && <p class="hint">The idle agent was ended. A message restores it.</p>}
      <dl class="facts">
        <Fact name="Liveness">{known.liveness}</Fact>
        <Fact name="Capture">{known.capture}</Fact>
        <Fact name="Input">{known.input}</Fact>
        <Fact name="Keeper">{identity(known.keeper)}</Fact>
        <Fact name="Keeper version">{known.keeper_version}</Fact>
        <Fact name="Agent">{identity(known.agent)}</Fact>
        <Fact name="Run">{known.run}</Fact>
      </dl>
      {history.length > 0 && (
        <ol class="history" aria-label="History">
          {history.filter(Boolean).map((entry) => (
            <li>
              <strong>{entry.label}</strong>
              {isTime(entry.started_at) && (
                <span>
                  {entry.started_label} {moment(entry.started_at)}
                </span>
              )}
              {identity(entry.identity)}
            </li>
          ))}
        </ol>
      )}
    </section>
  );
}

function identity(process?: Api["Identity"] | null) {
  if (!process) return null;
  const { pid, start, boot } = process;
  const parts = [`pid ${pid}`, start && `start ${start}`, boot && `boot ${boot}`];
  return <code class="identity">{parts.filter(Boolean).join("\n")}</code>;
}

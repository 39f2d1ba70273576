import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { useLoad } from "../api/hooks";
import { get, getAll } from "../api/http";
import type { Api, State, Task } from "../api/types";
import { now } from "../state/device";
import { current, isFinished } from "../state/tasks";
import { clock, duration, moment, usd } from "../text/format";
import { Markdown } from "../text/Markdown";
import { Icon, type IconName } from "../ui/Icon";
import { Waiting } from "../ui/Notes";
import { Fact, Fold, useSome } from "../ui/parts";
import { TaskList } from "../ui/TaskCard";
import { ArtifactList } from "./Artifacts";
import { Plan } from "./Plan";
import { Output } from "./Work";

/** The server reads the whole record for a summary, so a busy task's is not asked for often. */
const PAUSE_MS = 1500;
const ACTIVITIES: Partial<Record<State, string>> = {
  queued: "Queued",
  working: "Working",
  needs_input: "Waiting for you",
  review: "Waiting for you",
};
const OUTCOMES: Record<Api["Effect"]["outcome"], [IconName, string, string]> = {
  done: ["check", "Done", "neutral"],
  failed: ["failed", "Failed", "error"],
  under_way: ["running", "Under way", "running"],
  unknown: ["alert", "Outcome unknown", "warning"],
};

type Props = { task: Task; shown: boolean };

/** The task's revision, which stands still while its tab is out of sight. */
export function useShownRevision({ task, shown }: Props) {
  const revision = useRef(task.revision);
  if (shown) revision.current = task.revision;
  return revision.current;
}

export function Summary({ task, shown }: Props) {
  const load = () =>
    Promise.all([
      get<Api["Summary"]>(`/tasks/${task.id}/summary`),
      getAll<Task>(`/tasks?parent=${task.id}&archived=any`),
    ]);
  const loaded = useLoad(task.id, load, useShownRevision({ task, shown }), PAUSE_MS);
  if (!loaded.value) return <Waiting {...loaded} />;

  const [summary, subtasks] = loaded.value;
  const spans = spansOf(summary.timeline);
  const canceled = task.state === "canceled";
  return (
    <div class="column report">
      <section>
        <dl class="figures">
          <Fact name="Working">{duration(timeIn(spans, "Working"))}</Fact>
          <Fact name="Waiting for you">{duration(timeIn(spans, "Waiting for you"))}</Fact>
          <Fact name="Cost">
            <Spending task={task} />
          </Fact>
          <Fact name="Tool calls">{summary.tool_calls.toLocaleString("en")}</Fact>
        </dl>
        <Timeline spans={spans} />
      </section>
      <Section
        name={task.state === "review" || task.state === "completed" ? "Result" : "Latest words"}
      >
        {!summary.result && (
          <p class="hint">{isFinished(task) ? "There are none." : "None yet."}</p>
        )}
        {summary.result &&
          (task.command ? <Output text={summary.result} /> : <Markdown text={summary.result} />)}
      </Section>
      <Plan steps={summary.plan} />
      <Section name="Artifacts">
        {task.artifacts.length > 0 && <ArtifactList task={task} />}
      </Section>
      <Section name="Sub-tasks">
        {subtasks.length > 0 && <TaskList tasks={current(subtasks)} detailed />}
      </Section>
      <Section name="Files">{summary.files.length > 0 && <Files files={summary.files} />}</Section>
      <Section name={canceled ? "What had already happened" : "Effects"}>
        {summary.effects.length > 0 ? (
          <Effects {...summary} />
        ) : (
          canceled && <p class="hint">No command, change or effect was recorded.</p>
        )}
      </Section>
      {summary.ledger.length > 0 && (
        <Fold summary="Cost ledger">{() => <Ledger entries={summary.ledger} />}</Fold>
      )}
    </div>
  );
}

function Section({ name, children }: { name: string; children: ComponentChildren }) {
  if (!children) return null;
  return (
    <section>
      <h2>{name}</h2>
      {children}
    </section>
  );
}

function Spending({ task: { cost, budget, reserved } }: { task: Task }) {
  return (
    <>
      {cost === null ? "Unknown" : usd(cost)}
      {budget !== null && <small> of {usd(budget)}</small>}
      {budget !== null && cost !== null && (
        <progress value={Number(cost)} max={Number(budget)} aria-label="Budget spent" />
      )}
      {Number(reserved) > 0 && <small>{usd(reserved)} set aside for sub-tasks</small>}
    </>
  );
}

function Files({ files }: { files: string[] }) {
  const [shown, more] = useSome(files, 20);
  return (
    <>
      <ul class="rows">
        {shown.map((path) => (
          <li key={path}>
            <Icon name="file" />
            <span class="grow path">{path}</span>
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

function Effects({ effects, earlier_effects }: Api["Summary"]) {
  const [shown, more] = useSome(effects.toReversed(), 20);
  return (
    <>
      <ul class="rows">
        {shown.map(({ title, outcome, at, compensation }) => {
          const [icon, words, tone] = OUTCOMES[outcome];
          return (
            <li>
              <span class="grow">
                {title}
                {compensation && <small>To undo it: {compensation}</small>}
              </span>
              <span class={`indicator tone-${tone}`} title={moment(at)}>
                <Icon name={icon} />
                {words}
              </span>
            </li>
          );
        })}
      </ul>
      {more || (earlier_effects > 0 && <p class="hint">And {earlier_effects} earlier ones.</p>)}
    </>
  );
}

function Ledger({ entries }: { entries: Api["Entry"][] }) {
  const [shown, more] = useSome(entries.toReversed(), 50);
  return (
    <>
      <ul class="rows">
        {shown.map(({ at, charge }) => (
          <li>
            <span class="grow">
              {charge.operation}
              <small>
                {moment(at)}
                {charge.of && ` · ${charge.kind} of ${charge.of}`}
              </small>
            </span>
            {usd(charge.usd)}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

type Span = { activity: string; start: string; end: string | null; seconds: number };

function spansOf(timeline: Api["Period"][]): Span[] {
  const present = Math.max(now.value, Date.now());
  return timeline.flatMap(({ state, start, end }) => {
    const seconds = Math.max(0, (end ? Date.parse(end) : present) - Date.parse(start)) / 1000;
    const activity = ACTIVITIES[state];
    return activity ? { activity, start, end, seconds } : [];
  });
}

function timeIn(spans: Span[], activity: string) {
  return spans.reduce((sum, span) => sum + (span.activity === activity ? span.seconds : 0), 0);
}

function Timeline({ spans }: { spans: Span[] }) {
  const kind = (activity: string) => `span-${activity.split(" ")[0]?.toLowerCase()}`;
  const total = spans.reduce((sum, span) => sum + span.seconds, 0) || 1;
  const activities = [...new Set(spans.map((span) => span.activity))];
  const end = spans.at(-1)?.end;
  return (
    <figure class="chart" aria-label="Timeline">
      <div class="timeline" aria-hidden="true">
        {spans.map(({ activity, start, seconds }) => (
          <span
            class={kind(activity)}
            style={{ flexGrow: (1000 * seconds) / total }}
            title={`${activity} from ${clock(start)}, for ${duration(seconds)}`}
          />
        ))}
      </div>
      <figcaption class="legend">
        {activities.map((activity) => (
          <span key={activity}>
            <i class={kind(activity)} /> {activity}
          </span>
        ))}
        <span class="range">
          {clock(spans[0]?.start ?? "")} to {end ? clock(end) : "now"}
        </span>
      </figcaption>
    </figure>
  );
}

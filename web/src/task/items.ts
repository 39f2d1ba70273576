// Events, gathered into the things that a reader sees in the feed.
import type { Api, TaskEvent, Tone } from "../api/types";
import { duration, usd } from "../text/format";
import type { IconName } from "../ui/Icon";

export type Call = Partial<Api["ToolCall"]> & { key: number };
export type Thought = { key: number; thought: string };
export type Item = { key: string | number; at: string } & (
  | { kind: "message"; message: Api["Message"]; text?: string; by?: string }
  | { kind: "text" | "output"; text: string }
  | { kind: "work"; steps: (Call | Thought)[] }
  | { kind: "plan"; steps: Api["PlanStep"][] }
  | { kind: "request"; id: string }
  | { kind: "artifact"; name: string; version: Api["Version"] }
  | ({ kind: "line" } & Line)
);
type Line = { icon: IconName; text: string; tone?: Tone };

/** Rounds of one failure share a block. */
export const blockOf = (request: { id: string; series?: string }) =>
  `request ${request.series ?? request.id}`;

export function gather(events: TaskEvent[]): Item[] {
  // Keyed, so that a newer plan, round or effect takes the place of the one before.
  const items = new Map<Item["key"], Item>();
  const calls = new Map<string, Call>();
  const queued = new Map<string, Api["MessageQueued"]>();
  let last: Item | undefined;

  function add(item: Item) {
    items.delete(item.key);
    items.set(item.key, item);
    last = item;
  }

  function steps(key: number, at: string) {
    if (last?.kind === "work") return last.steps;
    const work: Item = { kind: "work", key, at, steps: [] };
    add(work);
    return work.steps;
  }

  for (const event of events) {
    const { revision: key, at, type, data } = event;
    if (type === "text" || type === "output") {
      if (last?.kind === type) last.text += data.text;
      else if (data.text.trim()) add({ kind: type, key, at, text: data.text });
    } else if (type === "thought") {
      const own = steps(key, at);
      const previous = own.at(-1);
      if (previous && "thought" in previous) previous.thought += data.text;
      else own.push({ key, thought: data.text });
    } else if (type === "tool_call") {
      let call = calls.get(data.id);
      // Some agents use an id again once its call is over.
      if (!call || (!isRunning(call) && isRunning(data))) {
        call = { key };
        calls.set(data.id, call);
        steps(key, at).push(call);
      }
      Object.assign(call, data);
      if (data.more) call.output = (call.output ?? "") + data.more;
    } else if (type === "message_queued") {
      queued.set(data.id, data);
    } else if (type === "turn_started" && data.message) {
      calls.clear();
      const { text, by, purpose } = queued.get(data.message.id) ?? {};
      const own = { key: `message ${data.message.id}`, at };
      if (purpose) add({ kind: "line", ...own, icon: "up", text: PURPOSES[purpose] });
      else if (!items.has(own.key))
        add({ kind: "message", ...own, message: data.message, text, by });
    } else if (type === "turn_ended") {
      last = undefined;
    } else if (type === "plan") {
      add({ kind: "plan", key: "plan", at, steps: data.steps });
    } else if (type === "request_opened") {
      add({ kind: "request", key: blockOf(data.request), at, id: data.request.id });
    } else if (type === "artifact_saved") {
      add({ kind: "artifact", key: `artifact ${data.name} ${!data.version.by}`, at, ...data });
    }
    const line = lineOf(event);
    if (line)
      add({ kind: "line", key: type === "effect" ? `effect ${data.id}` : key, at, ...line });
  }
  return [...items.values()];
}

export const isRunning = ({ status }: Pick<Call, "status">) =>
  status === "pending" || status === "in_progress";

const PURPOSES = {
  continue: "Asked the agent to continue",
  answer: "Sent the answer as a message",
};
const TURN_ENDS: Partial<Record<Api["TurnEnded"]["end"], string>> = {
  token_limit: "The reply was cut short by a token limit",
  step_limit: "The agent reached its limit of steps",
  refusal: "The agent refused to go on",
  stopped: "The turn was stopped",
};
const STATE_CHANGES: Partial<Record<Api["StateChanged"]["trigger"], Line>> = {
  finish: { icon: "review", text: "The agent finished its turn" },
  exit: { icon: "completed", text: "The command finished" },
  accept: { icon: "completed", text: "Accepted" },
  stop: { icon: "canceled", text: "The task was canceled" },
  reopen: { icon: "restart", text: "Reopened" },
};
const EFFECTS = { started: "Started", done: "Done", failed: "Failed" };

/** The events that are worth one quiet line. */
function lineOf({ type, data }: TaskEvent): Line | false | undefined {
  switch (type) {
    case "notice":
      return { icon: "alert", ...data };
    case "state_changed": {
      const line = STATE_CHANGES[data.trigger];
      const byPerson = data.by && data.trigger !== "stop";
      return line && { ...line, text: byPerson ? `${line.text} by ${data.by}` : line.text };
    }
    case "turn_ended": {
      const text = TURN_ENDS[data.end];
      return text ? { icon: "needs_input", text } : undefined;
    }
    case "stop_requested":
      return { icon: "canceled", text: `Stop requested by ${data.by}` };
    case "attempt_failed": {
      const { attempt, retry } = data;
      const text = `Attempt ${attempt.number} failed: ${attempt.result}`;
      return retry
        ? { icon: "restart", text: `${text} · next after ${duration(retry.delay)}` }
        : undefined;
    }
    case "interrupted":
      return { icon: "restart", text: "The agent was lost in a restart" };
    case "recovery_ended":
      return data.succeeded && { icon: "check", text: "The agent was restored" };
    case "effect":
      return { icon: "tool", text: `${EFFECTS[data.status]}: ${data.title}` };
    case "budget_raised":
      return { icon: "up", text: `Budget raised to ${usd(data.budget)} by ${data.by}` };
  }
}

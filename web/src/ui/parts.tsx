// Small pieces that several screens share.
import type { ComponentChildren } from "preact";
import { useEffect, useState } from "preact/hooks";
import { connection } from "../api/connection";
import type { Task } from "../api/types";
import { now } from "../state/device";
import { inbox } from "../state/tasks";
import { duration, moment, usd } from "../text/format";
import { Button } from "./Button";
import { Icon } from "./Icon";

/** The server's one indicator for a task. Without the server, nothing is shown as live. */
export function Indicator({ task }: { task: Task }) {
  const { icon, label, tone } = task.indicator;
  const stale = tone === "running" && connection.value === "lost";
  return (
    <span class={`indicator tone-${stale ? "neutral" : tone}`}>
      <Icon name={stale ? "ring" : icon} />
      {stale ? `Last seen ${label.toLowerCase()}` : label}
    </span>
  );
}

export function Cost({ task }: { task: Task }) {
  if (task.cost !== null) return <span class="cost">{usd(task.cost)}</span>;
  return (
    <span class="cost" role="img" aria-label="Cost unknown" title="Cost unknown">
      –
    </span>
  );
}

export function Ago({ at }: { at: string }) {
  const seconds = (now.value - Date.parse(at)) / 1000;
  return (
    <time dateTime={at} title={`Since ${moment(at)}`}>
      {seconds < 60 ? "now" : duration(seconds, 1)}
    </time>
  );
}

/** Names the screen, with the number of tasks that need a person. */
export function Title({ children }: { children: string }) {
  const waiting = inbox.value.length;
  useEffect(() => {
    document.title = `${waiting ? `(${waiting}) ` : ""}${children} · wakeful`;
    navigator.setAppBadge?.(waiting).catch(() => {});
  }, [waiting, children]);
  return null;
}

export function ScreenHead({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <header class="screen-head">
      <Title>{title}</Title>
      <h1>{title}</h1>
      {children}
    </header>
  );
}

export function Fact({ name, children }: { name: string; children: ComponentChildren }) {
  if (children === null || children === undefined || children === false) return null;
  return (
    <div>
      <dt>{name}</dt>
      <dd>{children}</dd>
    </div>
  );
}

type FoldProps = { summary: ComponentChildren; class?: string; children: () => ComponentChildren };

/** Its content costs nothing until it is opened. */
export function Fold({ summary, class: name = "", children }: FoldProps) {
  const [open, setOpen] = useState(false);
  return (
    <details class={`fold ${name}`} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        {summary}
      </summary>
      {open && children()}
    </details>
  );
}

/** The start of a long list, and a button for more. */
export function useSome<T>(items: T[], step: number) {
  const [limit, setLimit] = useState(step);
  const left = items.length - limit;
  const more = left > 0 && (
    <Button look="quiet" onClick={() => setLimit(limit + step)}>
      Show {Math.min(left, step)} more{left > step && ` of ${left.toLocaleString("en")}`}
    </Button>
  );
  return [items.slice(0, limit), more] as const;
}

/** Ctrl+Enter or ⌘+Enter sends a form from its text area. */
export function submitOnCtrlEnter(event: KeyboardEvent) {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey) || event.isComposing) return;
  event.preventDefault();
  (event.target as HTMLTextAreaElement).form?.requestSubmit();
}

/** A form's handler, in place of the browser's own submission. */
export const submits = (work: () => void) => (event: Event) => {
  event.preventDefault();
  work();
};

// The ways in which the page speaks for itself: errors, empty and loading states, brief news.
import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { connection } from "../api/connection";
import type { Problem } from "../api/http";
import { Button } from "./Button";
import { Icon, type IconName } from "./Icon";

type NoteProps = { problem?: Problem | null; retry?: () => void };

export function ProblemNote({ problem, retry }: NoteProps) {
  if (!problem) return null;
  return (
    <div class="note error" role="alert">
      <Icon name="alert" />
      <p>{problem.message}</p>
      {retry && problem.retryable && <Button onClick={retry}>Retry</Button>}
    </div>
  );
}

type EmptyProps = { icon: IconName; title: string; children?: ComponentChildren };

export function Empty({ icon, title, children }: EmptyProps) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Stands in for something that has not loaded. */
export function Waiting({ problem, reload }: { problem?: Problem | null; reload?: () => void }) {
  if (connection.value === "lost") {
    return <p class="waiting">This will load as soon as the server is back.</p>;
  }
  if (problem) return <ProblemNote problem={problem} retry={reload} />;
  return (
    <p class="waiting soon" role="status">
      <Icon name="running" /> Loading…
    </p>
  );
}

const news = signal("");
let timer = 0;

export function toast(text: string) {
  news.value = text;
  clearTimeout(timer);
  timer = window.setTimeout(() => text && toast(""), 4000 + 40 * text.length);
}

export function Toast() {
  return (
    <div class="toasts" role="status">
      {news.value && <p class="toast">{news.value}</p>}
    </div>
  );
}

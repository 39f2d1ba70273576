import { effect } from "@preact/signals";
import type { Task } from "../api/types";
import { notifying } from "./device";
import { navigate } from "./route";
import { inbox, loaded } from "./tasks";

/** Browsers allow notifications only over HTTPS and on localhost. */
export const canNotify = "Notification" in window && "serviceWorker" in navigator;

/** Differs whenever the task needs something new. */
const need = (task: Task) =>
  `${task.id} ${task.pending.at(-1)?.id ?? task.since} ${task.interrupted?.generation}`;

export function notifyWhenNeeded() {
  if (!canNotify) return;
  const worker = navigator.serviceWorker;
  worker.onmessage = ({ data }) => navigate(data);
  effect(() => {
    if (notifying.value) worker.register("/sw.js").catch(() => {});
  });

  let seen: Set<string> | undefined;
  let newest = 0;
  effect(() => {
    if (!loaded.value) return;
    // Old tasks also arrive, as the rest of a long list loads.
    const isNews = (task: Task) => !seen?.has(need(task)) && Date.parse(task.updated_at) > newest;
    const news = seen ? inbox.value.filter(isNews) : [];
    if (!seen) newest = Math.max(0, ...inbox.value.map((task) => Date.parse(task.updated_at)));
    seen = new Set(inbox.value.map(need));
    if (!notifying.peek() || Notification.permission !== "granted") return;
    for (const { id, title, indicator, next_action } of news) {
      const body = `${indicator.label}: ${next_action}`;
      worker.ready.then(({ active }) => active?.postMessage({ task: id, title, body }));
    }
  });
}

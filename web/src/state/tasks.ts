// The tasks that this page knows: all that are open, and as many others as were asked for.
import { computed, effect, signal, untracked } from "@preact/signals";
import { connect, epoch } from "../api/connection";
import { serially } from "../api/hooks";
import { asProblem, get, getAll, type Problem, unreadable } from "../api/http";
import type { Page, Task } from "../api/types";
import { forget } from "./stored";

const OPEN = "/tasks?state=queued,working,needs_input,review,failed";
const CLOSED = "/tasks?state=completed,canceled&limit=50";
const RETRY_MS = 2000;

export const tasks = signal<ReadonlyMap<string, Task>>(new Map());
export const loaded = signal(false);
export const loadProblem = signal<Problem | null>(null);
/** The cursor for finished tasks older than those that are known. */
export const older = signal<string | null>(null);
export const deleted = signal<ReadonlySet<string>>(new Set());

/** Not archived, newest first. */
export const listed = computed(() =>
  [...tasks.value.values()].filter((task) => !task.archived).sort(newestFirst),
);
export const inbox = computed(() => listed.value.filter(needsPerson));

export const isFinished = (task: Task) => ["completed", "failed", "canceled"].includes(task.state);

export function needsPerson(task: Task) {
  const waits = task.state === "needs_input" || task.state === "review";
  return !task.archived && !task.stop_requested && (waits || task.pending.length > 0);
}

function newestFirst(a: Task, b: Task) {
  return Date.parse(b.created_at) - Date.parse(a.created_at) || (a.id < b.id ? 1 : -1);
}

let heardSinceListing = new Set<string>();

/** Take in tasks from anywhere. A reply can be older than the stream, so the revision decides. */
export function learn(views: Task[], base = tasks.peek()) {
  const next = new Map(base);
  for (const view of views) {
    if (typeof view?.revision !== "number") throw unreadable();
    heardSinceListing.add(view.id);
    const stale = view.revision < (next.get(view.id)?.revision ?? 0);
    if (!stale && !deleted.peek().has(view.id)) next.set(view.id, view);
  }
  tasks.value = next;
}

export function remove(ids: string[]) {
  deleted.value = new Set([...deleted.peek(), ...ids]);
  tasks.value = new Map([...tasks.peek()].filter(([id]) => !ids.includes(id)));
  forget((name) => ids.some((id) => name.startsWith(`task.${id}.`)));
}

export async function loadOlder() {
  const page = await get<Page<Task>>(`${CLOSED}&cursor=${encodeURIComponent(older.value ?? "")}`);
  learn(page.items);
  older.value = page.next ?? null;
}

/** The task on screen stays known, whatever a listing says. */
export const onScreen = { id: "" };

async function relist() {
  heardSinceListing = new Set();
  const [open, closed] = await Promise.all([getAll<Task>(OPEN), get<Page<Task>>(CLOSED)]);
  // Any other task that the listing left out has been closed, archived or deleted meanwhile.
  const kept = [...tasks.peek()].filter(([id]) => heardSinceListing.has(id) || id === onScreen.id);
  learn([...open, ...closed.items], new Map(kept));
  older.value = closed.next ?? null;
}

/** The first screen need not wait for the stream, or for a long list. */
async function preview() {
  const { items } = await get<Page<Task>>(`${OPEN}&limit=50`);
  learn(items);
  if (items.some(needsPerson)) loaded.value = true;
}

/** Keep the tasks current, and return the way to stop. */
export function followTasks(): () => void {
  let retry = 0;
  const catchUp = serially(async () => {
    clearTimeout(retry);
    try {
      await relist();
      loaded.value = true;
      loadProblem.value = null;
    } catch (error) {
      loadProblem.value = asProblem(error);
      if (loadProblem.value.retryable) retry = window.setTimeout(catchUp, RETRY_MS);
    }
  });
  const disconnect = connect(({ event, data }) => {
    if (event === "tasks") learn(JSON.parse(data));
    if (event === "removed") remove(JSON.parse(data));
  });
  const first = epoch.peek();
  const unwatch = effect(() => {
    if (epoch.value > first) untracked(catchUp);
  });
  preview().catch((error) => {
    loadProblem.value = asProblem(error);
  });
  return () => {
    unwatch();
    disconnect();
    clearTimeout(retry);
    tasks.value = new Map();
    loaded.value = false;
  };
}

/** Tasks from a list that was fetched once, as they are now. */
export function current(fetched: Task[]) {
  return fetched
    .filter((task) => !deleted.value.has(task.id))
    .map((task) => {
      const known = tasks.value.get(task.id);
      return known && known.revision > task.revision ? known : task;
    });
}

import { type Signal, signal } from "@preact/signals";

const PREFIX = "wakeful.";
const known = new Map<string, { value: Signal<unknown>; fallback: unknown }>();

/** A signal that outlasts the page and is the same in every tab: a preference or a draft. */
export function stored<T>(name: string, fallback: T): Signal<T> {
  const key = PREFIX + name;
  const existing = known.get(key);
  if (existing) return existing.value as Signal<T>;
  const value = signal(read(key, fallback));
  known.set(key, { value, fallback });
  value.subscribe((next) => write(key, next, fallback));
  return value;
}

/** Drop the drafts and preferences whose names pass the test. */
export function forget(matches: (name: string) => boolean) {
  for (const key of Object.keys(localStorage)) {
    if (!key.startsWith(PREFIX) || !matches(key.slice(PREFIX.length))) continue;
    localStorage.removeItem(key);
    refresh(key);
  }
}

function read<T>(key: string, fallback: T): T {
  try {
    return JSON.parse(localStorage.getItem(key) ?? "");
  } catch {
    return fallback;
  }
}

function write(key: string, value: unknown, fallback: unknown) {
  const text = JSON.stringify(value);
  try {
    if (text === JSON.stringify(fallback)) localStorage.removeItem(key);
    else if (text !== localStorage.getItem(key)) localStorage.setItem(key, text);
  } catch {
    // Storage is full. The value still lasts as long as the page.
  }
}

function refresh(key: string) {
  const entry = known.get(key);
  if (entry) entry.value.value = read(key, entry.fallback);
}

addEventListener("storage", ({ key }) => {
  for (const changed of key ? [key] : known.keys()) refresh(changed);
});

import { stored } from "../state/stored";
import type { Page } from "./types";

/** Sent as a header. A cookie would also go to every other port on this host. */
export const session = stored<{ id: string | null; token: string } | null>("session", null);

/** Long enough for a slow link, and short enough that nothing looks busy for 40 s. */
const TIMEOUT_MS = 35_000;

export class Problem extends Error {
  constructor(
    detail: string,
    /** 0 when no usable reply came. */
    readonly status = 0,
    readonly document: Record<string, unknown> = {},
  ) {
    super(detail);
  }

  /** Sending the same thing again may work, and is safe under the same idempotency key. */
  get retryable() {
    return this.status === 0 || this.status === 429 || this.status >= 500;
  }
}

export const unreadable = () => new Problem("The server's reply could not be read.");

export function asProblem(error: unknown): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof SyntaxError) return unreadable();
  const late = error instanceof DOMException && /Timeout|Abort/.test(error.name);
  return new Problem(late ? "The server did not reply in time." : "The server cannot be reached.");
}

export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const token = session.peek()?.token;
  const reply = await fetch(`/api/v1${path}`, {
    cache: "no-store",
    signal: AbortSignal.timeout(TIMEOUT_MS),
    ...init,
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...init.headers },
  });
  if (reply.ok) return reply;
  if (reply.status === 401 && token && token === session.peek()?.token) session.value = null;
  const document = await reply.json().catch(() => null);
  const detail = document?.detail ?? `The server replied with status ${reply.status}.`;
  throw new Problem(String(detail), reply.status, document ?? {});
}

export async function get<T>(path: string): Promise<T> {
  return (await send(path)).json();
}

export async function post<T>(path: string, body: object, key = randomId()): Promise<T> {
  const headers = { "Content-Type": "application/json", "Idempotency-Key": key };
  return (await send(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** Every item of a list. `path` already has a query. */
export async function getAll<T>(path: string): Promise<T[]> {
  const items: T[] = [];
  let cursor = "";
  do {
    const page = await get<Page<T>>(`${path}&limit=1000${cursor}`);
    items.push(...page.items);
    cursor = page.next ? `&cursor=${encodeURIComponent(page.next)}` : "";
  } while (cursor);
  return items;
}

/** A link could not carry the token, so the bytes are fetched and then handed to the browser. */
export async function download(path: string, name: string) {
  const bytes = await (await send(path, { signal: null })).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([bytes], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** Not randomUUID, which a page served over plain HTTP lacks. */
export function randomId() {
  return crypto.getRandomValues(new BigUint64Array(2)).join("-");
}

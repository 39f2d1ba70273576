// A window on a task's events. The stream only says that the revision rose; the events are then
// fetched from the record, so there can be no gap, and a flood cannot outrun the page.
import { batch, signal } from "@preact/signals";
import { serially } from "../api/hooks";
import { asProblem, get, getAll, type Problem } from "../api/http";
import type { Page, Request, TaskEvent } from "../api/types";

const PAGE = 500;
/** How many events are kept while the reader follows the tail, and while they read further up. */
const KEPT = 5000;
const KEPT_WHILE_READING = 20_000;
const NEWEST = 2 ** 31 - 1;
const RETRY_MS = 2000;

export class Feed {
  readonly events = signal<TaskEvent[] | null>(null);
  /** As the server words them, which events do not. */
  readonly requests = signal<ReadonlyMap<string, Request>>(new Map());
  readonly problem = signal<Problem | null>(null);
  readonly following = signal(true);
  private revision = 0;
  private closed = false;
  private readonly path: string;

  constructor(private readonly task: string) {
    this.path = `/tasks/${task}/events`;
  }

  reach(revision: number) {
    this.revision = Math.max(revision, this.revision);
    this.catchUp();
  }

  follow(following: boolean) {
    if (following === this.following.peek()) return;
    this.following.value = following;
    this.catchUp();
  }

  close() {
    this.closed = true;
  }

  async loadEarlier() {
    const first = this.events.peek()?.[0];
    if (!first) return;
    const earlier = await this.before(first.revision);
    const events = this.events.peek();
    if (events?.[0] === first) this.events.value = [...earlier, ...events];
  }

  readonly catchUp = serially(async () => {
    try {
      while (!this.closed && (await this.advance()));
      this.problem.value = null;
    } catch (error) {
      this.problem.value = asProblem(error);
      if (this.problem.value.retryable) setTimeout(this.catchUp, RETRY_MS);
    }
  });

  /** Take one step towards the task's revision. False when there is none to take. */
  private async advance() {
    const known = this.events.peek();
    const last = known?.at(-1)?.revision ?? 0;
    const following = this.following.peek();
    if (!known || (following && this.revision - last > KEPT)) {
      const [events, requests] = await Promise.all([this.before(NEWEST), this.allRequests()]);
      // The two were read at different moments.
      const listed = new Map(requests.map((request) => [request.id, request]));
      const unsure = mentioned(events).filter((id) => isOpen(listed.get(id)));
      this.take(events, [...requests, ...(await this.requestsNamed(unsure))]);
      return events.length > 0;
    }
    if (last >= this.revision || (!following && known.length >= KEPT_WHILE_READING)) return false;
    const { items } = await get<Page<TaskEvent>>(`${this.path}?after=${last}&limit=1000`);
    const requests = await this.requestsNamed(mentioned(items));
    const events = [...(this.events.peek() ?? []), ...items];
    const excess = this.following.peek() && events.length > 2 * KEPT;
    this.take(excess ? events.slice(-KEPT) : events, requests);
    return items.length > 0;
  }

  private take(events: TaskEvent[], requests: Request[]) {
    batch(() => {
      this.events.value = events;
      if (!requests.length) return;
      const fresh = requests.map((request) => [request.id, request] as const);
      this.requests.value = new Map([...this.requests.peek(), ...fresh]);
    });
  }

  /** A page of events, and more where it would begin in the middle of a reply. */
  private async before(revision: number, limit = PAGE, room = KEPT): Promise<TaskEvent[]> {
    const { items } = await get<Page<TaskEvent>>(`${this.path}?before=${revision}&limit=${limit}`);
    const [first] = items;
    if (first?.type !== "text" || room <= items.length) return items;
    return [...(await this.before(first.revision, 1000, room - items.length)), ...items];
  }

  private allRequests() {
    return getAll<Request>(`/requests?task=${this.task}&state=any`);
  }

  private requestsNamed(ids: string[]) {
    if (ids.length > 4) return this.allRequests();
    return Promise.all(ids.map((id) => get<Request>(`/requests/${id}`)));
  }
}

const isOpen = (request?: Request) =>
  !request || ["pending", "retrying"].includes(request.state) || request.delivery === "waiting";

function mentioned(events: TaskEvent[]) {
  const ids = events.flatMap(({ type, data }) => {
    if (type === "request_opened") return data.request.id;
    return type === "request_settled" || type === "request_delivered" ? data.id : [];
  });
  return [...new Set(ids)];
}

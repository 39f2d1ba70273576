// One stream serves every tab, since a browser allows only six connections to a server.
// The tab that holds it repeats each frame to the others, and any of them takes over when it
// falls silent. Web Locks would need HTTPS, and would leave the lock with a frozen tab.
import { batch, signal } from "@preact/signals";
import { randomId } from "./http";
import { type Frame, readStream } from "./stream";
import type { Api } from "./types";

export const connection = signal<"connecting" | "live" | "lost">("connecting");
export const server = signal<Api["ServerInfo"] | null>(null);
/** Rises whenever changes may have been missed. Whatever shows a record then fetches it again. */
export const epoch = signal(0);

const SILENCE_MS = 14_000; // The server pings every 10 s.
const REPLY_MS = 150;
const LONGEST_PAUSE_MS = 3000;

/** Connect, and return the way to disconnect. */
export function connect(onFrame: (frame: Frame) => void): () => void {
  const me = randomId();
  const tabs = new BroadcastChannel("wakeful");
  const listeners = new AbortController();
  let held: AbortController | null = null;
  let timer = 0;
  let heardAt = Date.now();
  let failures = 0;

  const tell = (event: string, data = "") => tabs.postMessage({ from: me, event, data });

  function after(ms: number, next: () => void) {
    clearTimeout(timer);
    timer = window.setTimeout(next, ms);
  }

  function receive(frame: Frame) {
    heardAt = Date.now();
    after(SILENCE_MS, lose);
    const joined = frame.event === "here" && connection.peek() !== "live";
    if (frame.event === "hello" || joined) {
      const [before, now] = [server.peek(), JSON.parse(frame.data)];
      // An upgrade brings a new page. Drafts are in storage.
      if (before && before.version !== now.version) location.reload();
      failures = 0;
      batch(() => {
        server.value = now;
        connection.value = "live";
        epoch.value++;
      });
    } else if (frame.event === "lost") {
      connection.value = "lost";
      after(LONGEST_PAUSE_MS + 500, seek); // A hidden leader's timers may be held back.
    } else onFrame(frame);
  }

  async function lead() {
    release();
    const mine = new AbortController();
    held = mine;
    after(SILENCE_MS, lose);
    await readStream(mine.signal, (frame) => {
      receive(frame);
      tell(frame.event, frame.data);
    }).catch(() => {});
    if (held === mine) lose();
  }

  function lose() {
    if (!held) return seek();
    held.abort();
    held = new AbortController(); // Still the leader, between attempts.
    connection.value = "lost";
    tell("lost");
    after(Math.min(250 * 2 ** failures++, LONGEST_PAUSE_MS), lead);
  }

  function release() {
    held?.abort();
    held = null;
  }

  /** Follow the tab that holds the stream or, if none replies, take it. */
  function seek() {
    if (Date.now() - heardAt >= SILENCE_MS) connection.value = "lost";
    tell("seek");
    after(REPLY_MS, lead);
  }

  /** After a sleep or a change of network, an open stream proves nothing. */
  function doubt() {
    if (Date.now() - heardAt >= SILENCE_MS) connection.value = "lost";
    if (held) lead();
    else seek();
  }

  function resign() {
    if (held) tell("resign");
    release();
    clearTimeout(timer);
  }

  tabs.onmessage = ({ data: message }: MessageEvent<Frame & { from: string }>) => {
    const live = connection.peek() === "live";
    if (message.event === "seek") {
      if (held && live) tell("here", JSON.stringify(server.peek()));
      else if (held && connection.peek() === "lost") lead();
    } else if (message.event === "resign") {
      if (!held) after(Math.random() * REPLY_MS, lead);
    } else if (!held || message.from > me) {
      const missed = held && live && message.event !== "hello";
      release(); // Of two leaders, the one with the lower id gives way.
      receive(message);
      if (missed) epoch.value++;
      else if (message.event !== "lost" && connection.peek() !== "live") seek();
    }
  };

  const on = (target: EventTarget, name: string, listener: (event: Event) => void) =>
    target.addEventListener(name, listener, { signal: listeners.signal });
  on(window, "online", doubt);
  on(window, "offline", doubt);
  on(window, "pagehide", resign);
  on(window, "pageshow", (event) => (event as PageTransitionEvent).persisted && wake());
  on(document, "freeze", resign);
  on(document, "resume", wake);
  on(document, "visibilitychange", () => {
    const sound = held && connection.peek() === "live" && Date.now() - heardAt < SILENCE_MS;
    if (!document.hidden && !sound) doubt();
  });

  function wake() {
    connection.value = "connecting";
    seek();
  }

  wake();
  return () => {
    resign();
    listeners.abort();
    tabs.close();
  };
}

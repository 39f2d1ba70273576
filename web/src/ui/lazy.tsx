import { signal } from "@preact/signals";
import type { FunctionComponent } from "preact";
import { Waiting } from "./Notes";

/** A part of the page that is fetched when it is first shown, or on `preload()`. */
export function lazy<P extends object>(load: () => Promise<{ default: FunctionComponent<P> }>) {
  const loaded = signal<FunctionComponent<P> | null>(null);
  let fetching: Promise<void> | undefined;
  let needed: Promise<void> | undefined;

  /** Fetch it ahead of need. A failure disturbs nothing yet. */
  function prefetch() {
    fetching ??= load().then((module) => {
      loaded.value = module.default;
    });
    fetching.catch(() => {});
    return fetching;
  }

  function preload() {
    needed ??= prefetch().catch(reloadOnceServed);
    return needed;
  }

  function Lazy(props: P) {
    preload();
    return loaded.value ? <loaded.value {...props} /> : <Waiting />;
  }
  return Object.assign(Lazy, { prefetch, preload });
}

/**
 * The server was away, or an upgrade replaced the file. A browser never repeats a failed import,
 * so the page loads again by itself; its drafts are in storage.
 */
function reloadOnceServed(): Promise<never> {
  const reload = (reply: Response) => reply.ok && location.reload();
  setInterval(() => fetch("/", { cache: "no-store" }).then(reload, () => {}), 2000);
  return new Promise(() => {});
}

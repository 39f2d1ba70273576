import { signal } from "@preact/signals";
import type { FunctionComponent } from "preact";
import { Waiting } from "./Notes";

/** A part of the page that is fetched when it is first shown, or on `preload()`. */
export function lazy<P extends object>(load: () => Promise<{ default: FunctionComponent<P> }>) {
  const loaded = signal<FunctionComponent<P> | null>(null);
  let loading: Promise<void> | undefined;

  function preload() {
    loading ??= load()
      .catch(reloadOnceServed)
      .then((module) => {
        loaded.value = module.default;
      });
    return loading;
  }

  function Lazy(props: P) {
    preload();
    return loaded.value ? <loaded.value {...props} /> : <Waiting />;
  }
  return Object.assign(Lazy, { preload });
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

import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { epoch } from "./connection";
import { asProblem, type Problem, post, randomId } from "./http";

export type Post = <T>(path: string, body?: object) => Promise<T>;
export type Action = ReturnType<typeof useAction>;

/** Something a person does. Presses are ignored while one is under way. */
export function useAction() {
  const [busy, setBusy] = useState<string | null>(null);
  const [problem, setProblem] = useState<Problem | null>(null);
  const running = useRef(false);
  // Kept until the outcome is known, so that trying again cannot do it twice.
  const unsettled = useRef<{ request: string; key: string } | null>(null);

  const postOnce: Post = (path, body = {}) => {
    const request = path + JSON.stringify(body);
    if (unsettled.current?.request !== request) unsettled.current = { request, key: randomId() };
    return post(path, body, unsettled.current.key);
  };

  async function run(name: string, work: (post: Post) => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setBusy(name);
    setProblem(null);
    try {
      await work(postOnce);
      unsettled.current = null;
    } catch (error) {
      const failure = asProblem(error);
      if (!failure.retryable) unsettled.current = null;
      setProblem(failure);
    } finally {
      running.current = false;
      setBusy(null);
    }
  }

  return { busy, problem, run, clear: () => setProblem(null) };
}

export type Loaded<T> = { value?: T; problem?: Problem; reload: () => void };

/**
 * Load what `key` names; again when `version` changes, and after every reconnection.
 * A version that changes many times a second costs one load at a time, `pause` ms apart.
 */
export function useLoad<T>(key: string, load: () => Promise<T>, version?: unknown, pause = 0) {
  const [result, setResult] = useState<{ key: string; value?: T; problem?: Problem }>({ key });
  const reload = useRef(() => {});
  const latest = useRef(load);
  latest.current = load;

  useLayoutEffect(() => {
    let current = true;
    reload.current = serially(async () => {
      if (!current) return;
      const loaded = await latest.current().then(
        (value) => ({ value, problem: undefined }),
        (error) => ({ problem: asProblem(error) }),
      );
      if (current) setResult((old) => ({ ...(old.key === key && old), key, ...loaded }));
      await new Promise((resolve) => setTimeout(resolve, pause));
    });
    return () => {
      current = false;
    };
  }, [key, pause]);
  useLayoutEffect(() => {
    reload.current();
  }, [key, version, epoch.value]);

  return { ...(result.key === key && result), reload: () => reload.current() } as Loaded<T>;
}

/** One run at a time. Calls made meanwhile become a single further run. */
export function serially(work: () => Promise<void>): () => void {
  let running = false;
  let again = false;
  return async function start() {
    again = running;
    if (running) return;
    running = true;
    try {
      await work();
    } finally {
      running = false;
      if (again) start();
    }
  };
}

import { signal } from "@preact/signals";
import { useMemo } from "preact/hooks";
import type { highlight, Token } from "./highlight";

const LONGEST_CODE = 200_000;
const LONG_LINE = /^.{2000}/m;
const highlighter = signal<typeof highlight | null>(null);

/** Tokens by line; null until the grammars have loaded, and for code that would be slow. */
export function colour(code: string, language: string): Token[][] | null {
  if (!language || code.length > LONGEST_CODE || LONG_LINE.test(code)) return null;
  const ready = highlighter.peek();
  if (ready) return ready(code, language);
  import("./highlight").then(
    (module) => {
      highlighter.value = module.highlight;
    },
    () => {},
  );
  return null;
}

/** Work that uses `colour`, done again once the grammars are there. */
export function useColoured<T>(work: () => T, inputs: unknown[]): T {
  return useMemo(work, [...inputs, highlighter.value]);
}

export function tokens(line: Token[]) {
  return line.map(({ text, kind }) => (kind ? <span class={`t-${kind}`}>{text}</span> : text));
}

export function Code({ text, language = "" }: { text: string; language?: string }) {
  const content = useColoured(
    () => colour(text, language)?.map((line, index) => [index ? "\n" : "", tokens(line)]) ?? text,
    [text, language],
  );
  return (
    <pre class="code">
      <code>{content}</code>
    </pre>
  );
}

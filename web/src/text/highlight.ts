import * as grammars from "@speed-highlight/core/languages";
import { type ShjLanguageData, tokenizeWith } from "@speed-highlight/core/tokenize";

export type Token = { text: string; kind?: string };

const languages: Record<string, ShjLanguageData> = { ...grammars };
const OTHER_NAMES = {
  bash: "sh zsh shell console",
  c: "h cc cpp hpp cxx",
  docker: "dockerfile",
  java: "kt kotlin cs scala swift",
  js: "javascript jsx mjs cjs",
  make: "makefile mk",
  md: "markdown",
  py: "python pyi",
  rs: "rust",
  ts: "typescript tsx mts",
  xml: "svg",
  yaml: "yml",
};
for (const [name, others] of Object.entries(OTHER_NAMES)) {
  for (const other of others.split(" ")) languages[other] = languages[name] as ShjLanguageData;
}

/** The tokens of each line. `name` is a language, or a file's name. */
export function highlight(code: string, name: string): Token[][] | null {
  const key = name.split(/[./]/).pop()?.toLowerCase() ?? "";
  if (!Object.hasOwn(languages, key)) return null;
  const lines: Token[][] = [[]];
  const add = (piece: string, kind?: string) => {
    for (const [index, text] of piece.split("\n").entries()) {
      if (index) lines.push([]);
      if (text) lines.at(-1)?.push({ text, kind });
    }
  };
  tokenizeWith(code, key, add, { languages });
  // Colour must never change what a person is asked to approve.
  const rejoined = lines.map((line) => line.map((token) => token.text).join("")).join("\n");
  return rejoined === code ? lines : null;
}

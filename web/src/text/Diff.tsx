import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { colour, tokens, useColoured } from "./Code";

export type Row = {
  kind: "hunk" | "add" | "del" | "same" | "note";
  text: string;
  old?: number;
  new?: number;
};

const SIGNS = { add: "+", del: "−", same: "", hunk: "", note: "" };
const KINDS: Record<string, Row["kind"]> = { "+": "add", "-": "del", " ": "same" };

export function parsePatch(patch: string): Row[] {
  let [before, after] = [1, 1];
  return (patch ? patch.replace(/\n$/, "").split("\n") : []).map((line) => {
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    const kind = KINDS[line[0] ?? ""];
    if (!kind) return { kind: hunk ? "hunk" : "note", text: line };
    const old = kind === "add" ? undefined : before++;
    return { kind, text: line.slice(1), old, new: kind === "del" ? undefined : after++ };
  });
}

/** Each side is coloured as a whole, so that a string or comment can span lines. */
function colourRows(rows: Row[], path: string) {
  const coloured = new Map<Row, ComponentChildren>();
  for (const side of ["old", "new"] as const) {
    const own = rows.filter((row) => row[side] !== undefined);
    const lines = colour(own.map((row) => row.text).join("\n"), path);
    for (const [index, row] of own.entries()) {
      const line = lines?.[index];
      if (line) coloured.set(row, tokens(line));
    }
  }
  return coloured;
}

type Props = {
  rows: Row[];
  path: string;
  /** Drawn in place of a line's numbers, and below it. */
  gutter?: (row: Row, numbers: ComponentChildren) => ComponentChildren;
  below?: (row: Row) => ComponentChildren;
};

export function DiffRows({ rows, path, gutter, below }: Props) {
  const coloured = useColoured(() => colourRows(rows, path), [rows, path]);
  return rows.map((row) => {
    const isLine = row.old !== undefined || row.new !== undefined;
    const numbers = <span class="numbers" data-old={row.old} data-new={row.new} />;
    return (
      <>
        <div class={`diff-row ${row.kind}`}>
          {gutter && isLine ? gutter(row, numbers) : numbers}
          <span class="sign">{SIGNS[row.kind]}</span>
          <code>{coloured.get(row) ?? row.text}</code>
        </div>
        {isLine && below?.(row)}
      </>
    );
  });
}

export function Diff({ patch, path }: { patch: string; path: string }) {
  const rows = useMemo(() => parsePatch(patch), [patch]);
  return (
    <div class="diff">
      <DiffRows rows={rows} path={path} />
    </div>
  );
}

import type { Money, Request, Task } from "../api/types";

/** A formatter is slow to make, so none is made before it is needed. */
function once<T>(make: () => T) {
  let made: T | undefined;
  return () => {
    made ??= make();
    return made;
  };
}

const dollars = (maximumFractionDigits: number) =>
  once(
    () =>
      new Intl.NumberFormat("en-US", { style: "currency", currency: "USD", maximumFractionDigits }),
  );
const times = (options: Intl.DateTimeFormatOptions) =>
  once(() => new Intl.DateTimeFormat([], { hourCycle: "h23", ...options }));
const [CENTS, FINE] = [dollars(2), dollars(4)];
const CLOCK = times({ timeStyle: "short" });
const MOMENT = times({ dateStyle: "medium", timeStyle: "medium" });

/** Cents, or up to four places for an amount that cents would misstate. */
export function usd(amount: NonNullable<Money> | number) {
  return (Math.abs(Number(amount)) < 1 ? FINE : CENTS)().format(Number(amount));
}

export const isTime = (at: unknown): at is string =>
  typeof at === "string" && !Number.isNaN(Date.parse(at));
export const clock = (at: string) => (isTime(at) ? CLOCK().format(new Date(at)) : "");
export const moment = (at: string) => (isTime(at) ? MOMENT().format(new Date(at)) : "");

const UNITS = [
  ["d", 86_400],
  ["h", 3600],
  ["min", 60],
  ["s", 1],
] as const;

/** 90 reads "1 min 30 s". */
export function duration(seconds: number, parts = 2) {
  let rest = Math.max(0, Math.round(seconds));
  const words = UNITS.flatMap(([unit, size]) => {
    const whole = Math.floor(rest / size);
    rest -= whole * size;
    return whole ? [`${whole} ${unit}`] : [];
  });
  return words.slice(0, parts).join(" ") || "0 s";
}

export function count(number: number, noun: string) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function size(bytes: number) {
  if (bytes < 1000) return count(bytes, "byte");
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} KB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

/** The server's verdict, with its time in this device's zone. */
export function verdict({ verdict_format, settled_at }: Request) {
  return verdict_format?.replace("{time}", clock(settled_at ?? "")) ?? "";
}

export const lastPart = (path: string) => path.replace(/\/+$/, "").split("/").pop() || path;
export const agentName = (task: Pick<Task, "agent">) => task.agent ?? "command";

/** A command as a shell would take it. */
export function commandLine(words: string[]) {
  if (words.length === 3 && words[0] === "sh" && words[1] === "-c") return words[2] ?? "";
  const quote = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : quote(word))).join(" ");
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))/g;

/** Output as a terminal would leave it: no colour codes, and each redrawn line's last state. */
export function terminalText(text: string) {
  const lines = text.replace(ESCAPES, "").split("\n");
  return lines
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}

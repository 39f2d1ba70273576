// A run of tool calls and thinking, folded away.

import { useState } from "preact/hooks";
import { Code } from "../text/Code";
import { Diff } from "../text/Diff";
import { count, terminalText } from "../text/format";
import { Markdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { Icon, type IconName } from "../ui/Icon";
import { Fold } from "../ui/parts";
import { type Call, isRunning, type Thought } from "./items";

const STEPS_AT_ONCE = 100;
const OUTPUT_AT_ONCE = 20_000;
const KINDS: Record<string, IconName> = {
  read: "file",
  edit: "edit",
  delete: "close",
  move: "folder",
  search: "search",
  execute: "execute",
  think: "think",
  fetch: "down",
};
const STATUSES: Record<string, string> = {
  pending: "Waiting",
  failed: "Failed",
  denied: "Denied",
  unknown: "Outcome unknown",
};

type Props = { steps: (Call | Thought)[] };

export function Work({ steps }: Props) {
  const calls = steps.filter((step): step is Call => !("thought" in step));
  const latest = calls.findLast(isRunning) ?? calls.at(-1);
  const failed = calls.filter((call) => call.status === "failed").length;
  const [only] = steps;
  if (only && steps.length === 1) return <Step step={only} />;
  const summary = (
    <>
      <Icon name={latest?.status === "in_progress" ? "running" : "tool"} />
      <span class="step-count">{count(calls.length, "tool call")}</span>
      <span class="clipped">{latest?.title}</span>
      {failed > 0 && <span class="step-status tone-error">{failed} failed</span>}
    </>
  );
  return (
    <Fold class="step" summary={summary}>
      {() => <Steps steps={steps} />}
    </Fold>
  );
}

function Steps({ steps }: Props) {
  const [limit, setLimit] = useState(STEPS_AT_ONCE);
  return (
    <div class="steps">
      {steps.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit + 5 * STEPS_AT_ONCE)}>
          Show earlier steps
        </Button>
      )}
      {steps.slice(-limit).map((step) => (
        <Step key={step.key} step={step} />
      ))}
    </div>
  );
}

function Step({ step }: { step: Call | Thought }) {
  if ("thought" in step) {
    const summary = (
      <>
        <Icon name="think" />
        Thinking
      </>
    );
    return (
      <Fold class="step thought" summary={summary}>
        {() => <Markdown text={step.thought} />}
      </Fold>
    );
  }
  const status = STATUSES[step.status ?? ""];
  const kind = Object.hasOwn(KINDS, step.kind ?? "") && KINDS[step.kind ?? ""];
  const summary = (
    <>
      <Icon name={step.status === "in_progress" ? "running" : kind || "tool"} />
      <span class="clipped">{step.title ?? "A tool call that began earlier"}</span>
      {status && (
        <span class={`step-status ${step.status === "failed" ? "tone-error" : ""}`}>{status}</span>
      )}
    </>
  );
  const { input, locations, diffs, output } = step;
  if (!(input || locations?.length || diffs?.length || output)) {
    return <p class="step bare">{summary}</p>;
  }
  return (
    <Fold class="step" summary={summary}>
      {() => <Detail call={step} />}
    </Fold>
  );
}

function Detail({ call: { input, locations, diffs, output } }: { call: Call }) {
  const command = (input as { command?: unknown } | undefined)?.command;
  return (
    <div class="step-detail">
      {!diffs?.length && locations?.map((path) => <p class="path">{path}</p>)}
      {typeof command === "string" && <Code text={command} language="sh" />}
      {typeof command !== "string" && Boolean(input) && !diffs?.length && (
        <Code text={JSON.stringify(input, null, 2)} language="json" />
      )}
      {diffs?.map(({ path, patch }) => (
        <div>
          <p class="path">{path}</p>
          <Diff path={path} patch={patch} />
        </div>
      ))}
      {output && <Output text={output} />}
    </div>
  );
}

/** What a program printed. The end matters most, so a long one starts with that. */
export function Output({ text }: { text: string }) {
  const [limit, setLimit] = useState(OUTPUT_AT_ONCE);
  return (
    <div class="output">
      {text.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit * 8)}>
          Show earlier output
        </Button>
      )}
      <Code text={terminalText(text.slice(-limit))} />
    </div>
  );
}

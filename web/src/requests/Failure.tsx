import { useState } from "preact/hooks";
import type { Api } from "../api/types";
import { Code } from "../text/Code";
import { clock, duration, terminalText } from "../text/format";
import { Button } from "../ui/Button";
import { ProblemNote } from "../ui/Notes";
import { submits } from "../ui/parts";
import type { Responder } from "./respond";

type Props = { request: Api["FailureRequest"] };

export function FailureDetail({ request }: Props) {
  const { reason, code, exit_status, stderr, tried } = request;
  return (
    <>
      <p class="verbatim">{reason}</p>
      <p class="codes">
        <code>{code}</code>
        {exit_status !== null && <code>exit status {exit_status}</code>}
      </p>
      {stderr && <Code text={terminalText(stderr)} />}
      {tried.length > 0 && (
        <div class="tried">
          <p>What has already been tried</p>
          <ol>
            {tried.map(({ number, at, delay, result }) => (
              <li>
                <span>
                  Attempt {number} · {clock(at)}
                  {delay > 0 && ` · after ${delay < 1 ? `${delay} s` : duration(delay)}`}
                </span>
                {result}
              </li>
            ))}
          </ol>
        </div>
      )}
    </>
  );
}

export function FailureForm({ request, action, respond }: Responder & Props) {
  const [budget, setBudget] = useState(String(Math.ceil(Number(request.budget) * 2) || 1));
  const raise = () => respond("raise", { decision: "raise", budget: Number(budget) });
  return (
    <form onSubmit={submits(raise)}>
      <div class="request-body">
        <FailureDetail request={request} />
        {request.actions.includes("raise") && (
          <label class="field short">
            New budget in USD
            <input
              type="number"
              inputMode="decimal"
              required
              min={0}
              step="any"
              value={budget}
              onInput={(event) => setBudget(event.currentTarget.value)}
            />
          </label>
        )}
      </div>
      <div class="request-foot">
        <ProblemNote problem={action.problem} />
        <div class="buttons">
          {request.actions.map((decision, index) => (
            <Button
              key={decision}
              look={index === 0 && decision !== "cancel" ? "primary" : undefined}
              action={action}
              name={decision}
              {...(decision === "raise"
                ? { type: "submit" }
                : { onClick: () => respond(decision, { decision }) })}
            >
              {request.labels[decision]}
            </Button>
          ))}
        </div>
      </div>
    </form>
  );
}

import { useId, useLayoutEffect, useRef } from "preact/hooks";
import type { Request } from "../api/types";
import { verdict } from "../text/format";
import { Icon, type IconName } from "../ui/Icon";
import { Fold } from "../ui/parts";
import { ApprovalForm, Proposal } from "./Approval";
import { FailureDetail, FailureForm } from "./Failure";
import { Answers, answerText, QuestionForm } from "./Question";
import { useResponder } from "./respond";

const OUTCOMES: Partial<Record<Request["state"], IconName>> = {
  pending: "ring",
  answered: "check",
  approved: "check",
  resolved: "check",
  retrying: "restart",
  expired: "queued",
};

type Props = {
  request: Request;
  /** The task no longer waits on it, though how it ended has not arrived yet. */
  over?: boolean;
};

/** A request in its place: a form while it is pending, and then a quiet record of how it ended. */
export function RequestCard({ request: given, over }: Props) {
  const responder = useResponder(given);
  const { request } = responder;
  const pending = request.state === "pending" && !over;
  const id = useId();

  // The pressed button goes with the form; the keyboard stays with the record.
  const card = useRef<HTMLDivElement>(null);
  const hadFocus = card.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (hadFocus && !card.current?.contains(document.activeElement)) card.current?.focus();
  });

  return (
    // biome-ignore lint/a11y/useAriaPropsSupportedByRole: both roles take a name
    <div
      ref={card}
      class={`request ${request.kind} ${pending ? "pending" : "settled"}`}
      role={pending && request.kind === "failure" ? "alert" : "group"}
      aria-labelledby={id}
      tabIndex={-1}
    >
      {pending ? (
        <div key={request.id}>
          <p class="request-head" id={id}>
            <Icon name={request.kind === "failure" ? "failed" : request.kind} />
            {request.headline}
          </p>
          {request.kind === "question" && <QuestionForm {...responder} request={request} />}
          {request.kind === "approval" && <ApprovalForm {...responder} request={request} />}
          {request.kind === "failure" && <FailureForm {...responder} request={request} />}
        </div>
      ) : (
        <Settled request={request} id={id} />
      )}
    </div>
  );
}

/** What a settled request was about, in a line. */
export function subject(request: Request) {
  if (request.kind === "approval") return request.display[0]?.text ?? request.headline;
  const [only, second] = request.kind === "question" ? request.questions : [];
  const answer = only && !second && answerText(only, request.response?.answers?.[only.id]);
  return answer ? `${request.headline} → ${answer}` : request.headline;
}

function Settled({ request, id }: { request: Request; id: string }) {
  const summary = (
    <>
      <Icon name={OUTCOMES[request.state] ?? "canceled"} />
      <span class="record" id={id}>
        <span class="subject">{subject(request)}</span>
        <span class="verdict">{verdict(request)}</span>
      </span>
    </>
  );
  return (
    <Fold summary={summary}>
      {() => (
        <div class="request-body">
          {request.kind === "question" && <Answers request={request} />}
          {request.kind === "approval" && <Proposal request={request} />}
          {request.kind === "failure" && <FailureDetail request={request} />}
        </div>
      )}
    </Fold>
  );
}

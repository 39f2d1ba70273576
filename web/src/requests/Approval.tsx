import type { Api } from "../api/types";
import { now } from "../state/device";
import { Code } from "../text/Code";
import { Diff } from "../text/Diff";
import { duration, moment } from "../text/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ProblemNote } from "../ui/Notes";
import type { Responder } from "./respond";

type Props = { request: Api["ApprovalRequest"] };

/** Every line that the server gave, whole. */
export function Proposal({ request }: Props) {
  return (
    <dl class="proposal">
      {request.display.map(({ label, text, style }) => (
        <div class={`as-${style}`}>
          <dt>{label}</dt>
          <dd>
            {style === "code" && <Code text={text} />}
            {style === "diff" && <Diff patch={text} path={label} />}
            {style === "warning" && <Icon name="alert" />}
            {(style === "text" || style === "warning") && text}
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function ApprovalForm({ request, action, respond, retry }: Responder & Props) {
  const approve = (grant?: string) => () =>
    respond(grant ?? "approve", { decision: "approve", digest: request.digest, grant });
  const left = (Date.parse(request.expires_at) - Math.max(now.value, Date.now())) / 1000;
  return (
    <>
      <div class="request-body">
        <Proposal request={request} />
      </div>
      <div class="request-foot">
        <ProblemNote problem={action.problem} retry={retry} />
        <div class="buttons">
          {request.once && (
            <Button look="primary" action={action} name="approve" onClick={approve()}>
              Approve
            </Button>
          )}
          <Button action={action} name="deny" onClick={() => respond("deny", { decision: "deny" })}>
            Deny
          </Button>
          {request.grants.map(({ id, label, description }) => (
            <Button
              key={id}
              look="quiet"
              action={action}
              name={id}
              title={description ?? "Approves this, and more than this"}
              onClick={approve(id)}
            >
              {label}
            </Button>
          ))}
          <span class="aside" title={moment(request.expires_at)}>
            Expires in {left < 60 ? "under a minute" : duration(left + 59, 1)}
          </span>
        </div>
      </div>
    </>
  );
}

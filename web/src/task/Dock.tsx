// The foot of a task's page, in reach of a thumb: what happens next, and the message box.
import { useLayoutEffect, useRef } from "preact/hooks";
import { connection } from "../api/connection";
import { type Post, useAction } from "../api/hooks";
import { unreadable } from "../api/http";
import type { Api, Task } from "../api/types";
import { setQuery } from "../state/route";
import { stored } from "../state/stored";
import { moment } from "../text/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ProblemNote } from "../ui/Notes";
import { submitOnCtrlEnter, submits } from "../ui/parts";
import type { Feed } from "./feed";
import { canMerge, refusedMerges, reviewed } from "./review";
import { act, StepButtons, stepsOf } from "./steps";

type Props = { task: Task; feed: Feed; tab: string };

export function Dock({ task, feed, tab }: Props) {
  const action = useAction();
  const inFeed = tab === "activity";
  const asked = task.pending.length > 0;
  const tree = tab === "changes" && canMerge(task) && reviewed.value;
  const speaks = !(asked && inFeed) && Boolean(task.next_action);

  async function merge(post: Post) {
    try {
      await act(post, task, "accept", { merge: true, reviewed: tree });
    } catch (error) {
      refusedMerges.value++;
      throw error;
    }
  }

  // An error belongs to the state, and the changes, that it was about.
  useLayoutEffect(action.clear, [task.state, tree]);

  return (
    <div class="dock">
      <div class="column">
        {(speaks || stepsOf(task).length > 0) && (
          <div class="next-step">
            <p>
              {speaks && task.next_action}
              <Doing task={task} />
            </p>
            <div class="buttons">
              {asked && !inFeed && (
                <Button look="primary" onClick={() => setQuery("tab", "")}>
                  Go to the request
                </Button>
              )}
              {tree && (
                <Button
                  look="primary"
                  action={action}
                  name="merge"
                  onClick={() => action.run("merge", merge)}
                >
                  Accept and merge
                </Button>
              )}
              {canMerge(task) && tab !== "changes" && (
                <Button look="primary" onClick={() => setQuery("tab", "changes")}>
                  Review changes
                </Button>
              )}
              <StepButtons
                task={task}
                action={action}
                leading={!asked && !tree && (!canMerge(task) || tab === "changes")}
              />
            </div>
          </div>
        )}
        <ProblemNote problem={action.problem} />
        {inFeed && <Queue task={task} />}
        {inFeed && <Composer task={task} feed={feed} />}
      </div>
    </div>
  );
}

/** What a running task is at: counted progress, its next attempt, or its latest tool call. */
function Doing({ task: { state, progress, retry_at, activity } }: { task: Task }) {
  if (state !== "working" || connection.value === "lost") return null;
  if (retry_at) return <small>Due {moment(retry_at)}</small>;
  if (!progress) return activity ? <small class="clipped">{activity}</small> : null;
  const { done, total, label } = progress;
  return (
    <small class="progress">
      <progress value={done} max={total} aria-label={label ?? "Progress"} />
      <span class="clipped">
        {done} of {total}
        {label && ` · ${label}`}
      </span>
    </small>
  );
}

function Queue({ task }: { task: Task }) {
  const action = useAction();
  const withdraw = (id: string) => () =>
    action.run(id, (post) => act(post, task, `messages/${id}/withdraw`));
  return (
    <>
      {task.queue.length > 0 && (
        <ol class="queue" aria-label="Queued messages">
          {task.queue.map(({ id, preview }) => (
            <li key={id}>
              <Icon name="queued" />
              <span>Queued</span>
              <span class="clipped" title={preview}>
                {preview}
              </span>
              <Button look="quiet" action={action} name={id} onClick={withdraw(id)}>
                Withdraw
              </Button>
            </li>
          ))}
        </ol>
      )}
      <ProblemNote problem={action.problem} />
    </>
  );
}

function Composer({ task, feed }: { task: Task; feed: Feed }) {
  const draft = stored(`task.${task.id}.message`, "");
  const action = useAction();
  const box = useRef<HTMLTextAreaElement>(null);

  async function send(post: Post) {
    const text = draft.value;
    const sent = await post<Api["Queued"]>(`/tasks/${task.id}/messages`, { text });
    if (!sent?.message) throw unreadable();
    // Whatever was typed meanwhile stays.
    if (draft.value.startsWith(text)) draft.value = draft.value.slice(text.length);
    feed.follow(true);
  }

  // A draft stays in sight when the task ends under it.
  if (!task.actions.includes("message") && !draft.value) return null;
  const submit = () => (draft.value.trim() ? action.run("send", send) : box.current?.focus());
  return (
    <>
      <ProblemNote problem={action.problem} retry={submit} />
      <form class="composer" onSubmit={submits(submit)}>
        <textarea
          id="message"
          ref={box}
          rows={1}
          dir="auto"
          aria-label="Message"
          placeholder={task.state === "working" ? "Queue a message" : "Message the agent"}
          value={draft.value}
          onInput={(event) => {
            draft.value = event.currentTarget.value;
          }}
          onKeyDown={(event) => {
            if (event.key === "Escape") event.currentTarget.blur();
            submitOnCtrlEnter(event);
          }}
        />
        <Button
          type="submit"
          icon="up"
          label="Send"
          title="Send (Ctrl+Enter)"
          action={action}
          name="send"
        />
      </form>
    </>
  );
}

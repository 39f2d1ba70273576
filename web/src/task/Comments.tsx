// A reviewer's comments on lines. They stay on this device until they are sent, as one message.
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { type Post, useAction } from "../api/hooks";
import { unreadable } from "../api/http";
import type { Api, Task } from "../api/types";
import { stored } from "../state/stored";
import type { Row } from "../text/Diff";
import { count } from "../text/format";
import { Button } from "../ui/Button";
import { ProblemNote, toast } from "../ui/Notes";
import { Fold } from "../ui/parts";

type Comment = Api["Comment"];
export type Comments = ReturnType<typeof useComments>;

function placeOf(path: string, row: Row): Omit<Comment, "text"> {
  return { path, side: row.new ? "new" : "old", line: row.new ?? row.old ?? 1, code: row.text };
}

/** With the line's text, so that a comment never moves to other code when the work changes. */
const nameOf = ({ path, side, line, code }: Omit<Comment, "text">) =>
  JSON.stringify([path, side, line, code]);

export function useComments({ id }: Task) {
  return useMemo(() => {
    const all = stored<Comment[]>(`task.${id}.comments`, []);
    const on = (path: string, row: Row) =>
      all.peek().find((comment) => nameOf(comment) === nameOf(placeOf(path, row)));
    return {
      all,
      on,
      placesIn: (path: string) =>
        all.value
          .filter((comment) => comment.path === path)
          .map(nameOf)
          .join(),
      start(path: string, row: Row) {
        if (!on(path, row)) all.value = [...all.value, { ...placeOf(path, row), text: "" }];
      },
      change(comment: Comment, text: string) {
        all.value = all.value.map((other) => (other === comment ? { ...other, text } : other));
      },
      drop(gone: Comment[]) {
        all.value = all.value.filter((comment) => !gone.includes(comment));
      },
    };
  }, [id]);
}

type BoxProps = { comments: Comments; path: string; row: Row };

export function CommentBox({ comments, path, row }: BoxProps) {
  const comment = comments.all.value && comments.on(path, row);
  const box = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (document.activeElement?.matches(".gutter, main, .panel") && !comment?.text)
      box.current?.focus();
  }, []);
  if (!comment) return null;

  const toLine = () =>
    box.current?.parentElement?.previousElementSibling?.querySelector("button")?.focus();
  const remove = () => {
    toLine();
    comments.drop([comment]);
  };
  return (
    <div class="comment">
      <textarea
        ref={box}
        rows={2}
        aria-label={`Comment for line ${comment.line}`}
        placeholder="What should change here?"
        value={comment.text}
        onInput={(event) => comments.change(comment, event.currentTarget.value)}
        onKeyDown={({ key }) => key === "Escape" && (comment.text ? toLine() : remove())}
      />
      <Button look="quiet" icon="close" label="Remove the comment" onClick={remove} />
    </div>
  );
}

export function Unsent({ task, comments }: { task: Task; comments: Comments }) {
  const action = useAction();
  const written = comments.all.value.filter((comment) => comment.text.trim());
  if (!written.length) return null;

  async function send(post: Post) {
    const sent = await post<Api["Queued"]>(`/tasks/${task.id}/comments`, { comments: written });
    if (!sent?.message) throw unreadable();
    comments.drop(written);
    toast(`Sent ${count(written.length, "comment")} to the agent`);
  }

  return (
    <div class="unsent">
      <Fold summary={`${count(written.length, "comment")} not yet sent`}>
        {() => (
          <ul class="rows">
            {written.map((comment) => (
              <li>
                <span class="grow">
                  {comment.text}
                  <small>
                    {comment.path}:{comment.line}
                  </small>
                </span>
                <Button
                  look="quiet"
                  icon="close"
                  label="Remove"
                  onClick={() => comments.drop([comment])}
                />
              </li>
            ))}
          </ul>
        )}
      </Fold>
      <Button action={action} name="send" onClick={() => action.run("send", send)}>
        Send to the agent
      </Button>
      <ProblemNote problem={action.problem} />
    </div>
  );
}

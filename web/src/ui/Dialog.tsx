import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { type Post, useAction } from "../api/hooks";
import { Button } from "./Button";
import { ProblemNote } from "./Notes";

/** The one dialog that is open. Requests never appear in one. */
export const dialog = signal<ComponentChildren>(null);

export function openDialog(content: ComponentChildren) {
  dialog.value = content;
}

export const closeDialog = () => openDialog(null);

type Props = { title: string; wide?: boolean; children: ComponentChildren };

export function Dialog({ title, wide, children }: Props) {
  const element = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const [opened, opener] = [element.current, document.activeElement as HTMLElement | null];
    opened?.showModal();
    return () => {
      opened?.close();
      opener?.focus();
    };
  }, []);
  return (
    <dialog ref={element} class={wide ? "wide" : ""} aria-labelledby={id} onCancel={closeDialog}>
      <div class="dialog-head">
        <h2 id={id}>{title}</h2>
        <Button look="quiet" icon="close" label="Close" onClick={closeDialog} />
      </div>
      {children}
    </dialog>
  );
}

type Question = {
  title: string;
  text: string;
  yes: string;
  no?: string;
  work: (post: Post) => Promise<unknown>;
};

/** Asks before something that cannot be taken back. */
export function Confirm({ title, text, yes, no = "Keep it", work }: Question) {
  const action = useAction();
  const go = () => action.run("yes", (post) => work(post).then(closeDialog));
  return (
    <Dialog title={title}>
      <div class="dialog-body">
        <p>{text}</p>
        <ProblemNote problem={action.problem} />
      </div>
      <div class="dialog-foot">
        <Button autofocus onClick={closeDialog}>
          {no}
        </Button>
        <Button look="danger" action={action} name="yes" onClick={go}>
          {yes}
        </Button>
      </div>
    </Dialog>
  );
}

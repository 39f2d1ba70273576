import { useEffect, useMemo, useState } from "preact/hooks";
import { type Post, useAction, useLoad } from "../api/hooks";
import { download, send } from "../api/http";
import { stored } from "../state/stored";
import { tasks } from "../state/tasks";
import { Code } from "../text/Code";
import { lastPart } from "../text/format";
import { Markdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { Dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { ProblemNote, Waiting } from "../ui/Notes";
import { submitOnCtrlEnter, submits } from "../ui/parts";
import { labelOf } from "./Artifacts";
import { act } from "./steps";

/** Not SVG: opened in a tab of its own it could run scripts, as this origin. It is shown as text. */
const PICTURE = /\.(png|jpe?g|gif|webp|avif)$/i;
const LONGEST_TEXT = 2_000_000;

type Content = { text: string } | { bytes: ArrayBuffer };

async function read(path: string): Promise<Content> {
  const bytes = await (await send(path)).arrayBuffer();
  try {
    if (bytes.byteLength > LONGEST_TEXT) return { bytes };
    return { text: new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes) };
  } catch {
    return { bytes };
  }
}

type Props = { id: string; name: string; version?: number };

export default function ArtifactViewer({ id, name, version }: Props) {
  const task = tasks.value.get(id);
  const artifact = task?.artifacts.find((known) => known.name === name);
  const [chosen, choose] = useState(version);
  const number = chosen ?? artifact?.current.number;
  const verb = `artifacts/${encodeURIComponent(name)}`;
  const path = `/tasks/${id}/${verb}?version=${number}`;
  const content = useLoad(path, () => read(path));
  const draft = stored<string | null>(`task.${id}.artifact.${name}`, null);
  const action = useAction();
  if (!task || !artifact) return null;

  const { current, newer, notice } = artifact;
  const edit = (text: string | null) => {
    draft.value = text;
  };
  const text = content.value && "text" in content.value ? content.value.text : null;
  const editing = draft.value !== null;
  const versionName = (n: number) => {
    const known = [current, newer].find((candidate) => candidate?.number === n);
    return `Version ${n} · ${known ? labelOf(known) : "Earlier"}`;
  };

  const save = async (post: Post) => {
    await act(post, task, verb, { text: draft.value });
    edit(null);
    choose(undefined);
  };

  return (
    <Dialog title={name} wide>
      <form onSubmit={submits(() => action.run("save", save))}>
        <div class="dialog-body">
          {notice && newer && (
            <div class="note warning">
              <Icon name="alert" />
              <p>{notice}. Your edit is kept.</p>
              {!editing && number !== newer.number && (
                <Button onClick={() => choose(newer.number)}>View it</Button>
              )}
            </div>
          )}
          {editing ? (
            <textarea
              class="mono editor"
              aria-label={`Text of ${name}`}
              ref={focusOnce}
              value={draft.value ?? ""}
              onInput={(event) => edit(event.currentTarget.value)}
              onKeyDown={submitOnCtrlEnter}
            />
          ) : (
            // biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard
            <div class="artifact" tabIndex={0}>
              {content.value ? (
                <View name={name} content={content.value} />
              ) : (
                <Waiting {...content} />
              )}
            </div>
          )}
          <ProblemNote problem={action.problem} />
        </div>
        {editing ? (
          <div class="dialog-foot" key="editing">
            <Button action={action} onClick={() => edit(null)}>
              Discard the edit
            </Button>
            <Button type="submit" look="primary" action={action} name="save">
              Save as a new version
            </Button>
          </div>
        ) : (
          <div class="dialog-foot" key="viewing">
            <select
              aria-label="Version"
              value={number}
              onChange={(event) => choose(Number(event.currentTarget.value))}
            >
              {countdown((newer ?? current).number).map((n) => (
                <option key={n} value={n}>
                  {versionName(n)}
                </option>
              ))}
            </select>
            <Button
              action={action}
              name="download"
              onClick={() => action.run("download", () => download(path, lastPart(name)))}
            >
              Download
            </Button>
            {text !== null && <Button onClick={() => edit(text)}>Edit</Button>}
          </div>
        )}
      </form>
    </Dialog>
  );
}

const focusOnce = (element: HTMLElement | null) => element?.focus();
const countdown = (from: number) => Array.from({ length: from }, (_, index) => from - index);

function View({ name, content }: { name: string; content: Content }) {
  if ("text" in content) {
    const { text } = content;
    return /\.(md|markdown)$/i.test(name) ? (
      <Markdown text={text} />
    ) : (
      <Code text={text} language={name} />
    );
  }
  if (PICTURE.test(name)) return <Picture name={name} bytes={content.bytes} />;
  return <p class="waiting">This file cannot be shown here. Download it to open it.</p>;
}

function Picture({ name, bytes }: { name: string; bytes: ArrayBuffer }) {
  // Browsers tell raster formats apart by their bytes; the type only rules out all else.
  const url = useMemo(() => URL.createObjectURL(new Blob([bytes], { type: "image/png" })), [bytes]);
  useEffect(() => () => URL.revokeObjectURL(url), [url]);
  return <img src={url} alt={name} />;
}

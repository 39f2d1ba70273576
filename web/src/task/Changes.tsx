import "../styles/changes.css";
import type { ComponentChildren } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Api, Page, Task } from "../api/types";
import { DiffRows, parsePatch, type Row } from "../text/Diff";
import { count } from "../text/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { moveFocus } from "../ui/Menu";
import { Empty, Waiting } from "../ui/Notes";
import { useSome } from "../ui/parts";
import { CommentBox, type Comments, Unsent, useComments } from "./Comments";
import { refusedMerges, reviewed } from "./review";
import { useShownRevision } from "./Summary";

const PAUSE_MS = 2000;
const ROWS_AT_ONCE = 500;
const ROW_PX = 24;
const STATUS = { added: "Added", deleted: "Deleted", renamed: "Renamed", modified: "" };

type Props = { task: Task; shown: boolean };

export default function Changes({ task, shown }: Props) {
  // Files also change with no event, so each visit to the tab looks again.
  const version = `${useShownRevision({ task, shown })} ${shown} ${refusedMerges.value}`;
  const load = () => get<Api["Changes"]>(`/tasks/${task.id}/changes`);
  const latest = useLoad(task.id, load, version, task.state === "working" ? PAUSE_MS : 0);

  // What is being read stays as it is until the reader asks for what is newer.
  const [changes, setChanges] = useState<Api["Changes"]>();
  const visible = changes?.files.length ? changes : latest.value;
  useLayoutEffect(() => {
    setChanges(visible);
    reviewed.value = visible?.files.length ? visible.tree : null;
    return () => {
      reviewed.value = null;
    };
  }, [visible]);

  const comments = useComments(task);
  const [files, more] = useSome(visible?.files ?? [], 200);
  if (!visible) return <Waiting {...latest} />;
  if (!visible.files.length) {
    return (
      <Empty icon="branch" title="No changes">
        <p>What the agent changes in the repository will appear here.</p>
      </Empty>
    );
  }
  const sum = (side: "added" | "removed") => visible.files.reduce((n, file) => n + file[side], 0);
  return (
    <div class="changes">
      <div class="changes-head">
        <p class="meta">
          <strong>{count(visible.files.length, "file")} changed</strong>
          <Counts added={sum("added")} removed={sum("removed")} />
          <span class="clipped">
            {visible.branch}
            {visible.target && ` → ${visible.target}`}
          </span>
        </p>
        <Button
          onClick={latest.reload}
          look="quiet"
          icon="restart"
          label="Look for newer changes"
        />
      </div>
      {files.map((file) => (
        <File key={file.path} task={task.id} tree={visible.tree} file={file} comments={comments} />
      ))}
      {more}
      <p class="hint">To comment on a line, press its number.</p>
      <div class="changes-notes">
        {latest.value && latest.value.tree !== visible.tree && (
          <div class="note warning" role="status">
            <Icon name="alert" />
            <p>The work has changed since this was loaded.</p>
            <Button onClick={() => setChanges(latest.value)}>Show the latest</Button>
          </div>
        )}
        <Unsent task={task} comments={comments} />
      </div>
    </div>
  );
}

function Counts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      <span class="tone-ok">+{added}</span> <span class="tone-error">−{removed}</span>
    </span>
  );
}

type FileProps = { task: string; tree: string; file: Api["FileChange"]; comments: Comments };

/** A file's patch is fetched and drawn only when it comes near the screen. */
function File(props: FileProps) {
  const { file } = props;
  const element = useRef<HTMLDetailsElement>(null);
  const [near, setNear] = useState(false);
  useEffect(() => {
    const root = element.current?.closest(".panel-scroller");
    const observer = new IntersectionObserver(
      (entries) => entries.some((entry) => entry.isIntersecting) && setNear(true),
      { root, rootMargin: "800px" },
    );
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, []);

  const lines = file.added + file.removed;
  const room = <div style={{ height: `${Math.min(lines + 4, ROWS_AT_ONCE) * ROW_PX}px` }} />;
  return (
    <details class="fold file" open ref={element}>
      <summary>
        <Icon name="chevron" />
        <span class="path">{file.old_path ? `${file.old_path} → ${file.path}` : file.path}</span>
        {STATUS[file.status] && <span class="tag">{STATUS[file.status]}</span>}
        {!file.binary && <Counts {...file} />}
      </summary>
      {file.binary && <p class="hint">A binary file</p>}
      {!file.binary && !lines && <p class="hint">No line has changed</p>}
      {!file.binary && lines > 0 && (near ? <Patch {...props} room={room} /> : room)}
    </details>
  );
}

function Patch({ task, tree, file, comments, room }: FileProps & { room: ComponentChildren }) {
  const path = `/tasks/${task}/changes/patches?${new URLSearchParams({ tree, path: file.path })}`;
  const loaded = useLoad(path, () => get<Page<Api["Patch"]>>(path));
  const patch = loaded.value?.items.find((item) => item.path === file.path);
  const [limit, setLimit] = useState(ROWS_AT_ONCE);
  const all = useMemo(() => parsePatch(patch?.patch ?? ""), [patch?.patch]);
  const rows = useMemo(() => all.slice(0, limit), [all, limit]);

  // Lines are drawn again when a comment comes or goes, and not as it is typed.
  const commented = comments.placesIn(file.path);
  const drawn = useMemo(() => {
    const first = rows.find((row) => row.kind !== "hunk");
    const gutter = (row: Row, numbers: ComponentChildren) => (
      <button
        type="button"
        class="gutter"
        tabIndex={row === first ? 0 : -1}
        aria-label={`Comment on ${row.new ? `line ${row.new}` : `removed line ${row.old}`}`}
        onClick={() => comments.start(file.path, row)}
      >
        {numbers}
      </button>
    );
    const below = (row: Row) =>
      comments.on(file.path, row) && <CommentBox comments={comments} path={file.path} row={row} />;
    return <DiffRows rows={rows} path={file.path} gutter={gutter} below={below} />;
  }, [rows, commented]);

  if (!loaded.value) return loaded.problem ? <Waiting {...loaded} /> : room;
  return (
    <>
      {/* biome-ignore lint/a11y/noStaticElementInteractions: the keys move among its buttons */}
      <div
        class="diff"
        style={{ containIntrinsicHeight: `auto ${rows.length * ROW_PX}px` }}
        onKeyDown={(event) => moveFocus(event, ".gutter", "ArrowUp", "ArrowDown")}
      >
        {drawn}
      </div>
      {all.length > limit && (
        <Button look="quiet" onClick={() => setLimit(limit + 4 * ROWS_AT_ONCE)}>
          Show more: {count(all.length - limit, "line")} left
        </Button>
      )}
      {patch?.truncated && all.length <= limit && (
        <p class="hint">The rest is too large to show. See it with git, on the task's branch.</p>
      )}
    </>
  );
}

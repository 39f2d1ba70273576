import type { Api, Task } from "../api/types";
import { size } from "../text/format";
import { Button } from "../ui/Button";
import { openDialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { lazy } from "../ui/lazy";

const Viewer = lazy(() => import("./ArtifactViewer"));

function view(task: Task, name: string, version?: number) {
  Viewer.preload().then(() => openDialog(<Viewer id={task.id} name={name} version={version} />));
}

export const labelOf = ({ by, final }: Api["Version"]) =>
  by ? "Edited" : final ? "Final" : "Draft";

type LineProps = { task: Task; name: string; version: Api["Version"] };

/** One version, at its place in the feed. */
export function ArtifactLine({ task, name, version }: LineProps) {
  const artifact = task.artifacts.find((known) => known.name === name);
  const notice = artifact?.newer?.number === version.number ? artifact.notice : null;
  return (
    <ul class="rows">
      <Row {...{ task, name, version, notice }} label={labelOf(version)} />
    </ul>
  );
}

export function ArtifactList({ task }: { task: Task }) {
  return (
    <ul class="rows">
      {task.artifacts.map(({ name, current, label, notice }) => (
        <Row key={name} {...{ task, name, label, notice }} version={current} />
      ))}
    </ul>
  );
}

function Row(props: LineProps & { label: string; notice: string | null }) {
  const { task, name, version, label, notice } = props;
  return (
    <li>
      <Icon name="file" />
      <span class="grow">
        {name}
        <span class="tag">{label}</span>
        <small>
          Version {version.number} · {size(version.size)}
          {version.by && ` · by ${version.by}`}
        </small>
        {notice && <small class="tone-warning">{notice}</small>}
      </span>
      <Button aria-label={`Open ${name}`} onClick={() => view(task, name, version.number)}>
        Open
      </Button>
    </li>
  );
}

import { useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Page, Task, TaskEvent } from "../api/types";
import { Code } from "../text/Code";
import { agentName, commandLine, moment } from "../text/format";
import { Waiting } from "../ui/Notes";
import { Fact } from "../ui/parts";

export function Prompt({ task }: { task: Task }) {
  const start = useLoad(task.id, () =>
    get<Page<TaskEvent>>(`/tasks/${task.id}/events?after=0&limit=10`),
  );
  if (!start.value) return <Waiting {...start} />;
  const created = start.value.items.find((event) => event.type === "created")?.data;
  const prompt = start.value.items.find((event) => event.type === "message_queued")?.data.text;
  return (
    <div class="column report">
      {task.command ? (
        <Code text={commandLine(task.command)} language="sh" />
      ) : (
        <p class="message verbatim" dir="auto">
          {prompt}
        </p>
      )}
      <dl class="facts">
        <Fact name="Given by">{created?.by}</Fact>
        <Fact name="At">{moment(task.created_at)}</Fact>
        <Fact name="Agent">{agentName(task)}</Fact>
        <Fact name="Model asked for">{created?.spec.model}</Fact>
        <Fact name="Mode asked for">{created?.spec.mode}</Fact>
        <Fact name="Folder">{task.cwd}</Fact>
      </dl>
    </div>
  );
}

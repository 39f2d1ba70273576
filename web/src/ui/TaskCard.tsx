import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import type { Task } from "../api/types";
import { agentName, lastPart } from "../text/format";
import { Ago, Cost, Indicator, useSome } from "./parts";

type ListProps = {
  tasks: Task[];
  current?: string;
  detailed?: boolean;
  /** Follows the last card. */
  children?: ComponentChildren;
};

export function TaskList({ tasks, current, detailed = false, children }: ListProps) {
  const [shown, more] = useSome(tasks, 30);
  if (!tasks.length) return <>{children}</>;
  return (
    <>
      <ul class="cards">
        {shown.map((task) => (
          <Card key={task.id} task={task} detailed={detailed} here={current === pathOf(task)} />
        ))}
      </ul>
      {more || children}
    </>
  );
}

export const pathOf = (task: Task) => `/tasks/${task.id}`;

function Card({ task, detailed, here }: { task: Task; detailed: boolean; here: boolean }) {
  return useMemo(
    () => (
      <li>
        <a class="card to-task" href={pathOf(task)} aria-current={here ? "page" : undefined}>
          <span class="card-title" dir="auto">
            {task.title}
          </span>
          <span class="card-state">
            <Indicator task={task} />
            {!detailed && <Cost task={task} />}
          </span>
          {task.next_action && <span class="card-next">{task.next_action}</span>}
          {detailed && (
            <span class="card-foot">
              <Origin task={task} />
              <Ago at={task.since} />
              <Cost task={task} />
            </span>
          )}
        </a>
      </li>
    ),
    [task, detailed, here],
  );
}

export function Origin({ task }: { task: Task }) {
  const words = [task.archived && "Archived", agentName(task), lastPart(task.cwd)];
  return <span class="clipped">{words.filter(Boolean).join(" · ")}</span>;
}

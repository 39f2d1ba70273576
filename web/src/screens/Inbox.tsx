import type { Task } from "../api/types";
import { RequestCard } from "../requests/RequestCard";
import { openNewTask } from "../shell/parts";
import { inbox, listed, loaded, loadProblem } from "../state/tasks";
import { NextStep, stepsOf } from "../task/steps";
import { count } from "../text/format";
import { Button } from "../ui/Button";
import { Empty, Waiting } from "../ui/Notes";
import { Ago, Cost, Indicator, ScreenHead, useSome } from "../ui/parts";
import { Origin, pathOf } from "../ui/TaskCard";

const waitingSince = (task: Task) => Date.parse(task.pending[0]?.created_at ?? task.since);

export function Inbox() {
  // The longest wait comes first, so a new arrival never moves a button that is being pressed.
  const waiting = inbox.value.toSorted((a, b) => waitingSince(a) - waitingSince(b));
  const inState = (state: Task["state"]) => waiting.filter((task) => task.state === state);
  const asking = waiting.filter((task) => task.state !== "failed" && task.state !== "review");
  return (
    <>
      <ScreenHead title="Inbox" />
      <div class="screen-body">
        <div class="column inbox">
          {!loaded.value && <Waiting problem={loadProblem.value} />}
          {loaded.value && !waiting.length && <Clear />}
          <Group tasks={asking} />
          <Group tasks={inState("failed")} />
          <Group tasks={inState("review").reverse()} />
        </div>
      </div>
    </>
  );
}

function Group({ tasks }: { tasks: Task[] }) {
  const [shown, more] = useSome(tasks, 20);
  if (!tasks.length) return null;
  return (
    <section>
      <h2 class="group-name">
        {tasks[0]?.state_label} <span>{tasks.length}</span>
      </h2>
      <ul>
        {shown.map((task) => (
          <Item key={task.id} task={task} />
        ))}
      </ul>
      {more}
    </section>
  );
}

function Item({ task }: { task: Task }) {
  return (
    <li class="inbox-item">
      <div class="inbox-head">
        <a class="to-task" href={pathOf(task)} dir="auto">
          {task.title}
        </a>
        <Indicator task={task} />
        <span class="meta">
          <Origin task={task} />
          <Ago at={task.pending[0]?.created_at ?? task.since} />
          {task.cost !== null && <Cost task={task} />}
        </span>
      </div>
      {task.pending.map((request) => (
        <RequestCard key={request.id} request={request} />
      ))}
      {(!task.pending.length || stepsOf(task).length > 0) && <NextStep task={task} />}
    </li>
  );
}

function Clear() {
  const running = listed.value.filter((task) => task.state === "working").length;
  if (!listed.value.length) return <NoTasks />;
  return (
    <Empty icon="inbox" title="Nothing needs you">
      <p>Questions, approvals, failures and finished work will appear here.</p>
      <a href="/tasks">{running ? `See ${count(running, "running task")}` : "See the board"}</a>
    </Empty>
  );
}

export function NoTasks() {
  return (
    <Empty icon="inbox" title="No tasks yet">
      <p>
        Start one here, or from a terminal with <code>wakeful run "Fix the failing test"</code>.
      </p>
      <Button look="primary" onClick={openNewTask}>
        Start a task
      </Button>
    </Empty>
  );
}

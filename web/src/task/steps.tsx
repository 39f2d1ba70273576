// What a person can do to a task. The server says which are possible.
import { type Action, type Post, useAction } from "../api/hooks";
import type { Task } from "../api/types";
import { learn } from "../state/tasks";
import { Button } from "../ui/Button";
import { ProblemNote, toast } from "../ui/Notes";
import { canMerge } from "./review";

export async function act(post: Post, task: Task, verb: string, body: object = {}) {
  const changed = await post<Task>(`/tasks/${task.id}/${verb}`, body);
  learn([changed]);
  if (changed.note) toast(changed.note);
}

type Step = { label: string; verb: string; body?: object; plain?: boolean };

/** The ways forward, the likeliest first. */
export function stepsOf(task: Task): Step[] {
  const can = (action: Task["actions"][number]) => task.actions.includes(action);
  const again = task.command ? "Run again" : task.interrupted ? "Resume and continue" : "Continue";
  const steps = [
    can("start") && { label: "Start", verb: "start" },
    can("continue") && { label: again, verb: "resume", body: { continue: true } },
    can("resume") && !task.command && { label: "Resume", verb: "resume" },
    can("accept") && { label: "Accept", verb: "accept" },
    can("stop_turn") &&
      !task.pending.length && { label: "Stop turn", verb: "stop-turn", plain: true },
    can("reopen") && { label: "Reopen", verb: "reopen", plain: true },
  ];
  return steps.filter((step) => step !== false);
}

type Props = { task: Task; leading?: boolean; action: Action };

export function StepButtons({ task, leading, action }: Props) {
  return stepsOf(task).map(({ label, verb, body, plain }, index) => (
    <Button
      key={label}
      look={leading && index === 0 && !plain ? "primary" : undefined}
      action={action}
      name={label}
      title={verb === "accept" && canMerge(task) ? "Keeps the branch, unmerged" : undefined}
      onClick={() => action.run(label, (post) => act(post, task, verb, body))}
    >
      {label}
    </Button>
  ));
}

/** A task's next action in words, beside the buttons that take it. */
export function NextStep({ task }: { task: Task }) {
  const action = useAction();
  return (
    <>
      <div class="next-step">
        <p>{!task.pending.length && task.next_action}</p>
        <div class="buttons">
          {canMerge(task) && (
            <a class="button" href={`/tasks/${task.id}?tab=changes`}>
              Review changes
            </a>
          )}
          <StepButtons task={task} action={action} />
        </div>
      </div>
      <ProblemNote problem={action.problem} />
    </>
  );
}

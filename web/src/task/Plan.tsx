import type { Api } from "../api/types";
import { Icon, type IconName } from "../ui/Icon";

const MARKS: Record<string, [IconName, string]> = {
  completed: ["completed", "Done: "],
  in_progress: ["chevron", "Under way: "],
};

export function Plan({ steps }: { steps: Api["PlanStep"][] }) {
  if (!steps.length) return null;
  const done = steps.filter((step) => step.status === "completed").length;
  return (
    <div class="plan">
      <p class="group-name">
        Plan{" "}
        <span>
          {done} of {steps.length} done
        </span>
      </p>
      <ol>
        {steps.map(({ text, status }) => {
          const [icon, words] = Object.hasOwn(MARKS, status) ? (MARKS[status] ?? []) : [];
          return (
            <li data-status={status}>
              <Icon name={icon ?? "ring"} />
              <span class="unseen">{words}</span>
              {text}
            </li>
          );
        })}
      </ol>
    </div>
  );
}

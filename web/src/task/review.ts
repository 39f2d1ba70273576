import { type Signal, signal } from "@preact/signals";
import type { Task } from "../api/types";

const trees = new Map<string, Signal<string | null>>();

/** The state of the work that the Changes tab shows. A merge takes exactly that, or nothing. */
export function reviewedTree({ id }: Task) {
  const tree = trees.get(id) ?? signal<string | null>(null);
  trees.set(id, tree);
  return tree;
}

export const canMerge = (task: Task) =>
  task.actions.includes("accept") && Boolean(task.workspace?.branch && task.workspace.target);

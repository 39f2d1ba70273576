// Finds a task and starts its feed, while the code that draws it is still on its way.
import { useEffect, useLayoutEffect, useMemo } from "preact/hooks";
import { epoch } from "../api/connection";
import { useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Task } from "../api/types";
import { TaskPage } from "../shell/parts";
import { navigate, route } from "../state/route";
import { deleted, learn, onScreen, remove, tasks } from "../state/tasks";
import { Feed } from "../task/feed";
import { Empty, Waiting } from "../ui/Notes";
import { ScreenHead } from "../ui/parts";
import { pathOf } from "../ui/TaskCard";

export function TaskScreen({ id }: { id: string }) {
  const feed = useMemo(() => new Feed(id), [id]);
  const fetched = useLoad(id, async () => {
    const known = tasks.peek().get(id)?.revision ?? 0;
    const task = await get<Task>(`/tasks/${id}`);
    // Only a restored backup takes a revision back, and then nothing on screen holds.
    if (task.revision < known) location.reload();
    learn([task]);
    // Any unique prefix of an id works.
    if (task.id !== id) navigate(pathOf(task) + route.value.search, true);
  });
  const task = tasks.value.get(id);
  const missing = fetched.problem?.status === 404;

  useLayoutEffect(() => {
    onScreen.id = id;
    TaskPage.preload();
    return () => feed.close();
  }, [feed]);
  useLayoutEffect(() => feed.reach(task?.revision ?? 0), [task?.revision, epoch.value]);
  useEffect(() => {
    if (missing && task) remove([id]);
  }, [missing]);

  if (task) return <TaskPage task={task} feed={feed} />;
  return (
    <>
      <ScreenHead title="Task" />
      {missing || deleted.value.has(id) ? (
        <Empty icon="search" title="There is no such task">
          <p>It may have been deleted.</p>
          <a href="/tasks">Go to the board</a>
        </Empty>
      ) : (
        <div class="column">
          <Waiting {...fetched} />
          <a href="/tasks">Go to the board</a>
        </div>
      )}
    </>
  );
}

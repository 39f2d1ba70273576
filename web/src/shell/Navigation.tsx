import { connection } from "../api/connection";
import type { Task } from "../api/types";
import { inbox, isFinished, listed, needsPerson } from "../state/tasks";
import { Button } from "../ui/Button";
import { Icon, type IconName } from "../ui/Icon";
import { TaskList } from "../ui/TaskCard";
import { openNewTask } from "./parts";
import { openShortcuts } from "./shortcuts";

const CONNECTION = { connecting: "Connecting…", live: "Connected", lost: "Not connected" };

type PlaceProps = { path: string; to: string; icon: IconName; name: string };

function Place({ path, to, icon, name }: PlaceProps) {
  const waiting = to === "/" ? inbox.value.length : 0;
  return (
    <a href={to} class="place" aria-current={path === to ? "page" : undefined}>
      <Icon name={icon} />
      <span>{name}</span>
      {waiting > 0 && <span class="badge">{waiting}</span>}
    </a>
  );
}

export function Sidebar({ path }: { path: string }) {
  const isOver = (task: Task) => isFinished(task) && !needsPerson(task);
  const open = listed.value.filter((task) => !isOver(task));
  const finished = listed.value.filter(isOver).slice(0, 10);
  return (
    <nav class="sidebar" aria-label="Main">
      <div class="brand">
        <img src="/icon.svg" alt="" width={22} height={22} />
        <strong>wakeful</strong>
        <Button icon="plus" onClick={openNewTask}>
          New task
        </Button>
      </div>
      <div class="places">
        <Place path={path} to="/" icon="inbox" name="Inbox" />
        <Place path={path} to="/tasks" icon="board" name="Board" />
        <Place path={path} to="/usage" icon="usage" name="Usage" />
        <Place path={path} to="/settings" icon="settings" name="Settings" />
      </div>
      <div class="sidebar-tasks">
        {open.length > 0 && <p class="group-name">Open</p>}
        <TaskList tasks={open} current={path} />
        {finished.length > 0 && <p class="group-name">Finished</p>}
        <TaskList tasks={finished} current={path} />
      </div>
      <div class="sidebar-foot">
        <span class="connection">{CONNECTION[connection.value]}</span>
        <Button look="quiet" icon="question" label="Keyboard shortcuts" onClick={openShortcuts} />
      </div>
    </nav>
  );
}

/** A phone's navigation, in reach of a thumb. */
export function TabBar({ path }: { path: string }) {
  const cut = listed.value.filter((task) => task.indicator.icon === "interrupted");
  const [first] = cut;
  return (
    <nav class="tab-bar" aria-label="Main">
      {first && (
        <a class="tab-bar-note" href={cut.length > 1 ? "/" : `/tasks/${first.id}`}>
          <span class="indicator tone-warning">
            <Icon name="interrupted" />
            {first.indicator.label}
          </span>
          <span class="clipped">{cut.length > 1 ? `${cut.length} tasks` : first.title}</span>
        </a>
      )}
      <Place path={path} to="/" icon="inbox" name="Inbox" />
      <Place path={path} to="/tasks" icon="board" name="Board" />
      <button type="button" class="place" onClick={openNewTask}>
        <Icon name="plus" />
        <span>New task</span>
      </button>
      <Place path={path} to="/usage" icon="usage" name="Usage" />
      <Place path={path} to="/settings" icon="settings" name="Settings" />
    </nav>
  );
}

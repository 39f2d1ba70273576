import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { useAction, useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Page, State, Task } from "../api/types";
import { narrow } from "../state/device";
import { navigate, query, setQuery } from "../state/route";
import { current, listed, loaded, loadOlder, loadProblem, older, tasks } from "../state/tasks";
import { agentName, count } from "../text/format";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { Empty, ProblemNote, Waiting } from "../ui/Notes";
import { ScreenHead } from "../ui/parts";
import { TaskList } from "../ui/TaskCard";
import { NoTasks } from "./Inbox";

const COLUMNS: [name: string, ...states: State[]][] = [
  ["Waiting to start", "queued"],
  ["Running", "working"],
  ["Needs your input", "needs_input"],
  ["Ready for review", "review"],
  ["Finished", "completed", "failed", "canceled"],
];
/** One above the other, those that need a person come first. */
const STACKED = [2, 3, 1, 0, 4].flatMap((index) => COLUMNS.slice(index, index + 1));
const TYPING_MS = 150;

export function Board() {
  const [text, agent, archived] = [query("q"), query("agent"), query("archived")];
  const agents = new Set([...tasks.value.values()].map(agentName).concat(agent || []));
  const keep = (task: Task) => !agent || agentName(task) === agent;
  return (
    <>
      <ScreenHead title="Board">
        <search class="filters">
          <SearchBox text={text} />
          <select
            aria-label="Agent"
            value={agent}
            onChange={(event) => setQuery("agent", event.currentTarget.value)}
          >
            <option value="">All agents</option>
            {[...agents].sort().map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
          <label class="check">
            <input
              type="checkbox"
              checked={Boolean(archived)}
              onChange={(event) => setQuery("archived", event.currentTarget.checked ? "true" : "")}
            />
            Archived
          </label>
        </search>
      </ScreenHead>
      <div class="screen-body">
        {text || archived ? (
          <Found text={text} archived={Boolean(archived)} keep={keep} />
        ) : (
          <Columns keep={keep} />
        )}
      </div>
    </>
  );
}

function SearchBox({ text }: { text: string }) {
  const [typed, setTyped] = useState(text);
  useLayoutEffect(() => setTyped((now) => (now.trim() === text ? now : text)), [text]);
  useEffect(() => {
    const timer = setTimeout(() => setQuery("q", typed.trim()), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <span class="search-box">
      <Icon name="search" />
      <input
        type="search"
        aria-label="Search"
        placeholder="Search titles and messages"
        value={typed}
        onInput={(event) => setTyped(event.currentTarget.value)}
      />
    </span>
  );
}

type Filter = { keep: (task: Task) => boolean };

function Columns({ keep }: Filter) {
  const action = useAction();
  if (!loaded.value) return <Waiting problem={loadProblem.value} />;
  if (!listed.value.length) return <NoTasks />;
  return (
    <div class="board">
      {(narrow.value ? STACKED : COLUMNS).map(([name, ...states]) => {
        const own = listed.value.filter((task) => states.includes(task.state) && keep(task));
        const hasOlder = states.includes("completed") && older.value;
        return (
          <section key={name} class={own.length ? "lane" : "lane vacant"}>
            <h2 class="group-name">
              {name}{" "}
              <span>
                {own.length}
                {hasOlder && "+"}
              </span>
            </h2>
            <TaskList tasks={own} detailed>
              {hasOlder && (
                <Button
                  look="quiet"
                  action={action}
                  name="older"
                  onClick={() => action.run("older", loadOlder)}
                >
                  Show older
                </Button>
              )}
            </TaskList>
            {hasOlder && <ProblemNote problem={action.problem} />}
          </section>
        );
      })}
    </div>
  );
}

/** What the server finds. A search covers the archive too. */
function Found({ text, archived, keep }: Filter & { text: string; archived: boolean }) {
  const filter = new URLSearchParams({ archived: archived ? "true" : "any", limit: "100" });
  if (text) filter.set("q", text);
  const [pages, setPages] = useState(1);
  const found = useLoad(`${filter}`, () => search(filter, pages), pages);
  if (!found.value) return <Waiting {...found} />;

  const shown = current(found.value.items).filter(keep);
  const more = found.value.next && (
    <Button look="quiet" onClick={() => setPages(pages + 1)}>
      Show older
    </Button>
  );
  if (!shown.length && !more) {
    return (
      <Empty icon="search" title={text ? "No task matches" : "Nothing is archived"}>
        <p>{text ? "Try fewer or other words." : "Archive a task from its menu."}</p>
        <Button onClick={() => navigate("/tasks")}>Clear the filters</Button>
      </Empty>
    );
  }
  return (
    <section class="column found">
      <h2 class="group-name" aria-live="polite">
        {more && "The newest "}
        {count(shown.length, "task")}
      </h2>
      <TaskList tasks={shown} detailed>
        {more}
      </TaskList>
    </section>
  );
}

async function search(filter: URLSearchParams, pages: number, cursor = ""): Promise<Page<Task>> {
  const page = await get<Page<Task>>(`/tasks?${filter}${cursor}`);
  if (pages === 1 || !page.next) return page;
  const rest = await search(filter, pages - 1, `&cursor=${encodeURIComponent(page.next)}`);
  return { items: [...page.items, ...rest.items], next: rest.next };
}

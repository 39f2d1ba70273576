import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { server } from "../api/connection";
import { useAction, useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Api, Page, Task, TaskEvent } from "../api/types";
import { RequestCard } from "../requests/RequestCard";
import { Code } from "../text/Code";
import { clock, commandLine, moment } from "../text/format";
import { Markdown } from "../text/Markdown";
import { Button } from "../ui/Button";
import { Icon } from "../ui/Icon";
import { ProblemNote, Waiting } from "../ui/Notes";
import { Fold } from "../ui/parts";
import { ArtifactLine } from "./Artifacts";
import type { Feed } from "./feed";
import { blockOf, gather, type Item } from "./items";
import { Plan } from "./Plan";
import { Output, Work } from "./Work";

const NEAR_THE_END = 48;
const ITEMS_AT_ONCE = 250;

type Props = { task: Task; feed: Feed };

export function Activity({ task, feed }: Props) {
  const events = feed.events.value;
  const gathered = useMemo(() => gather(events ?? []), [events]);
  const earlier = useAction();
  const { scroller, onScroll, toEnd, keepPlace } = useTail(feed);

  // What waits on the reader comes last, however much the agent has written since.
  const pending = task.pending.map(
    (request): Item => ({ kind: "request", key: blockOf(request), at: "", id: request.id }),
  );
  const moved = new Set(pending.map((item) => item.key));
  const items = [...gathered.filter((item) => !moved.has(item.key)), ...pending];

  // Old items leave the page as new ones come, though never under a reader's eyes.
  const [skipped, setSkipped] = useState(0);
  const skip = feed.following.value ? Math.max(0, items.length - ITEMS_AT_ONCE) : skipped;
  useLayoutEffect(() => setSkipped(skip), [skip]);
  const atStart = !skip && events?.[0]?.revision === 1;
  const showEarlier = async () =>
    skip ? setSkipped(Math.max(0, skip - ITEMS_AT_ONCE)) : feed.loadEarlier();

  return (
    <div class="activity">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, also by keyboard */}
      <div class="panel-scroller" ref={scroller} onScroll={onScroll} tabIndex={0}>
        <div class="column feed">
          {!events && <Waiting problem={feed.problem.value} reload={feed.catchUp} />}
          {events && !atStart && (
            <Button
              look="quiet"
              action={earlier}
              name="earlier"
              onClick={() => earlier.run("earlier", () => keepPlace(showEarlier))}
            >
              Show earlier activity
            </Button>
          )}
          <ProblemNote problem={earlier.problem} />
          {atStart && task.command && <Code text={`$ ${commandLine(task.command)}`} />}
          {events && !items.length && !task.command && (
            <p class="waiting">What the agent does will appear here.</p>
          )}
          {items.slice(skip).map((item) => (
            <Entry key={item.key} item={item} task={task} feed={feed} />
          ))}
        </div>
      </div>
      {!feed.following.value && (
        <div class="to-end">
          <Button icon="down" onClick={toEnd}>
            {task.pending.length ? "Go to the request" : "Jump to latest"}
          </Button>
        </div>
      )}
    </div>
  );
}

/** Follow the end of the feed until the reader scrolls up or opens something. */
function useTail(feed: Feed) {
  const scroller = useRef<HTMLDivElement>(null);
  const top = useRef(0);
  const left = () => {
    const { scrollHeight = 0, scrollTop = 0, clientHeight = 0 } = scroller.current ?? {};
    return scrollHeight - scrollTop - clientHeight;
  };

  function toEnd() {
    feed.follow(true);
    scroller.current?.scrollTo(0, scroller.current.scrollHeight);
  }

  function onScroll() {
    const now = scroller.current?.scrollTop ?? 0;
    if (left() < NEAR_THE_END) feed.follow(true);
    else if (now < top.current) feed.follow(false);
    top.current = now;
  }

  async function keepPlace(load: () => Promise<void>) {
    const before = left();
    feed.follow(false);
    await load();
    await new Promise(requestAnimationFrame);
    scroller.current?.scrollBy(0, left() - before);
    onScroll();
  }

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element?.firstElementChild) return;
    const observer = new ResizeObserver(() => (feed.following.peek() ? toEnd() : onScroll()));
    observer.observe(element);
    observer.observe(element.firstElementChild);
    element.addEventListener("click", ({ target }) => {
      if (!(target as Element).closest("details:not([open]) > summary")) return;
      feed.follow(false);
      setTimeout(onScroll, 100); // The end may still be in sight once it has opened.
    });
    return () => observer.disconnect();
  }, [feed]);

  return { scroller, onScroll, toEnd, keepPlace };
}

function Entry({ item, task, feed }: Props & { item: Item }) {
  switch (item.kind) {
    case "message":
      return <Message item={item} task={task} />;
    case "text":
      return <Markdown text={item.text} />;
    case "output":
      if (task.command) return <Output text={item.text} />;
      return (
        <Fold class="step" summary={[<Icon name="execute" />, "Process output"]}>
          {() => <Output text={item.text} />}
        </Fold>
      );
    case "work":
      return <Work steps={item.steps} />;
    case "plan":
      return <Plan steps={item.steps} />;
    case "artifact":
      return <ArtifactLine task={task} name={item.name} version={item.version} />;
    case "request": {
      const worded = feed.requests.value.get(item.id);
      const settled = worded?.state !== "pending" && worded;
      const asked = task.pending.find(({ id }) => id === item.id);
      const request = settled || asked || worded;
      return request ? <RequestCard request={request} over={!asked} /> : null;
    }
    case "line":
      return (
        <p class={`line tone-${item.tone ?? "neutral"}`}>
          <Icon name={item.icon} />
          <span>{item.text}</span>
          <Time at={item.at} />
        </p>
      );
  }
}

function Time({ at }: { at: string }) {
  return (
    <time dateTime={at} title={moment(at)}>
      {clock(at)}
    </time>
  );
}

function Message({ item, task }: { item: Extract<Item, { kind: "message" }>; task: Task }) {
  // A message can have been queued long before its turn, outside the window of events.
  const fetched = useLoad(item.message.id, async () =>
    item.text === undefined ? queuedAt(task, item.message) : undefined,
  ).value;
  const by = item.by ?? fetched?.by;
  return (
    <div class="message">
      <p class="message-head">
        <span>{by === server.value?.caller ? "You" : by}</span>
        <Time at={item.at} />
      </p>
      <p class="verbatim" dir="auto">
        {item.text ?? fetched?.text ?? item.message.preview}
      </p>
    </div>
  );
}

async function queuedAt(task: Task, { revision }: Api["Message"]) {
  const path = `/tasks/${task.id}/events?after=${revision - 1}&limit=1`;
  const [event] = (await get<Page<TaskEvent>>(path)).items;
  return event?.type === "message_queued" ? event.data : undefined;
}

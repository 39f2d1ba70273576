import "../styles/reports.css";
import { useLoad } from "../api/hooks";
import { get } from "../api/http";
import type { Api, Page, State } from "../api/types";
import { query, setQuery } from "../state/route";
import { agentName, count, duration, usd } from "../text/format";
import { Empty, Waiting } from "../ui/Notes";
import { Fact, Fold, ScreenHead } from "../ui/parts";
import { Segments } from "../ui/Segments";

type Row = Api["Usage"];

const PERIODS = { 7: "7 days", 30: "30 days", 90: "90 days" };
const MEASURES = {
  cost: { of: (row: Row) => Number(row.cost), say: usd },
  time: { of: (row: Row) => row.seconds, say: (seconds: number) => duration(seconds) },
  tasks: { of: (row: Row) => row.tasks, say: (tasks: number) => count(tasks, "task") },
};
type Measure = keyof typeof MEASURES;
const DAY = new Intl.DateTimeFormat([], { month: "short", day: "numeric", timeZone: "UTC" });
const DAY_MS = 86_400_000;

const sum = (rows: Row[], of: (row: Row) => number) => rows.reduce((n, row) => n + of(row), 0);
const total = (rows: Row[], name: Measure) => MEASURES[name].say(sum(rows, MEASURES[name].of));
const cost = (rows: Row[]) => (rows.some((r) => r.cost !== null) ? total(rows, "cost") : "Unknown");
const ended = (rows: Row[], state: State) => sum(rows, (row) => row.outcomes[state] ?? 0);
const dayName = (day: string) => DAY.format(new Date(day));

function unknownShare(rows: Row[]) {
  const share = sum(rows, (row) => row.cost_unknown) / sum(rows, MEASURES.tasks.of);
  return share > 0 && share < 0.01 ? "under 1%" : `${Math.round(share * 100)}%`;
}

export default function Usage() {
  const days = (query("days") in PERIODS ? query("days") : "30") as "30";
  const usage = useLoad(days, () => get<Page<Row>>(`/usage?days=${days}`));
  const rows = usage.value?.items;
  return (
    <>
      <ScreenHead title="Usage">
        <Segments<string>
          name="Period"
          unnamed
          options={PERIODS}
          value={days}
          change={(chosen) => setQuery("days", chosen)}
        />
      </ScreenHead>
      <div class="screen-body">
        {!rows && <Waiting {...usage} />}
        {rows?.length === 0 && (
          <Empty icon="usage" title="No tasks in this period">
            <p>Cost, time and outcomes appear here once you have run a task.</p>
          </Empty>
        )}
        {rows && rows.length > 0 && <Report rows={rows} days={Number(days)} />}
      </div>
    </>
  );
}

function Report({ rows, days }: { rows: Row[]; days: number }) {
  const measure = Object.hasOwn(MEASURES, query("show")) ? (query("show") as Measure) : "cost";
  const agents = [...new Set(rows.map(agentName))].sort();
  const active = [...new Set(rows.map((row) => row.day))].sort().reverse();
  return (
    <div class="column report">
      <dl class="figures">
        <Fact name="Cost">{cost(rows)}</Fact>
        <Fact name="Time working">{total(rows, "time")}</Fact>
        <Fact name="Tasks">{sum(rows, MEASURES.tasks.of)}</Fact>
        <Fact name="Tasks of unknown cost">{unknownShare(rows)}</Fact>
      </dl>
      <section>
        <div class="section-head">
          <h2>By day</h2>
          <Segments
            name="Measure"
            unnamed
            options={{ cost: "Cost", time: "Time", tasks: "Tasks" }}
            value={measure}
            change={(chosen) => setQuery("show", chosen)}
          />
        </div>
        <Chart rows={rows} days={days} agents={agents} measure={measure} />
        <Fold summary="As a table">
          {() => (
            <Table
              name="Day"
              groups={active.map((day) => [dayName(day), rows.filter((row) => row.day === day)])}
            />
          )}
        </Fold>
      </section>
      <section>
        <h2>By agent</h2>
        <Table
          name="Agent"
          groups={agents.map((agent) => [agent, rows.filter((row) => agentName(row) === agent)])}
        />
      </section>
    </div>
  );
}

type ChartProps = { rows: Row[]; days: number; agents: string[]; measure: Measure };

function Chart({ rows, days, agents, measure }: ChartProps) {
  const { of, say } = MEASURES[measure];
  // The server's days may be a day ahead of this device's, or behind.
  const today = Date.now() - new Date().getTimezoneOffset() * 60_000;
  const known = rows.map((row) => Date.parse(row.day));
  const last = Math.min(Math.max(today, ...known), Math.min(...known) + (days - 1) * DAY_MS);
  const bars = Array.from({ length: days }, (_, index) => {
    const day = new Date(last - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10);
    return { day, own: rows.filter((row) => row.day === day) };
  });
  const highest = Math.max(...bars.map(({ own }) => sum(own, of)));
  const series = (agent: string) => `series-${agents.indexOf(agent) % 6}`;
  return (
    <figure class="chart">
      <p class="hint">{highest ? `Highest day: ${say(highest)}` : "Nothing was reported"}</p>
      <div
        class="bars"
        role="img"
        aria-label={`The ${measure} of each day; the table has the same`}
      >
        {bars.map(({ day, own }) => (
          <div
            key={day}
            title={[
              dayName(day),
              ...own.map((r) => `${agentName(r)}: ${rowText(r, measure)}`),
            ].join("\n")}
          >
            {own.filter(of).map((row) => (
              <span
                class={series(agentName(row))}
                style={{ height: `${(100 * of(row)) / highest}%` }}
              />
            ))}
          </div>
        ))}
      </div>
      <p class="axis">
        {[bars[0], bars[days >> 1], bars.at(-1)].map(
          (bar) => bar && <span>{dayName(bar.day)}</span>,
        )}
      </p>
      <figcaption class="legend">
        {agents.map((agent) => (
          <span key={agent}>
            <i class={series(agent)} /> {agent}
          </span>
        ))}
      </figcaption>
    </figure>
  );
}

const rowText = (row: Row, measure: Measure) =>
  measure === "cost" ? cost([row]) : total([row], measure);

const COLUMNS: [string, (rows: Row[]) => string | number][] = [
  ["Tasks", (rows) => sum(rows, MEASURES.tasks.of)],
  ["Completed", (rows) => ended(rows, "completed")],
  ["Failed", (rows) => ended(rows, "failed")],
  ["Canceled", (rows) => ended(rows, "canceled")],
  ["Time", (rows) => total(rows, "time")],
  ["Cost", cost],
  ["Cost unknown", unknownShare],
];

function Table({ name, groups }: { name: string; groups: [string, Row[]][] }) {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls, also by keyboard
    <div class="scrolls" tabIndex={0}>
      <table class="numbers-table">
        <thead>
          <tr>
            <th>{name}</th>
            {COLUMNS.map(([title]) => (
              <th key={title}>{title}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {groups.map(([group, rows]) => (
            <tr key={group}>
              <th scope="row">{group}</th>
              {COLUMNS.map(([title, value]) => (
                <td key={title}>{value(rows)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

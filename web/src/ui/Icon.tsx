const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z";
const PAGE = "M9 1.75H4.25a1 1 0 0 0-1 1v10.5a1 1 0 0 0 1 1h7.5a1 1 0 0 0 1-1V5.5zM9 1.75V5.5h3.75";
const TRIANGLE =
  "M7.1 2.6 1.6 12.3a1 1 0 0 0 .9 1.45h11a1 1 0 0 0 .9-1.45L8.9 2.6a1.03 1.03 0 0 0-1.8 0z";

/** Drawn on a 16 px grid, as strokes. The first ten are the server's indicators. */
const PATHS = {
  approval:
    "M8 1.75 2.75 3.6v4c0 3.1 2.1 5.5 5.25 6.65 3.15-1.15 5.25-3.55 5.25-6.65v-4zM8 5.25v3M8 10.6v.01",
  question: `${RING}M6.3 6.4a1.75 1.75 0 1 1 2.6 1.6c-.6.3-.9.6-.9 1.1M8 11.2v.01`,
  running: "M14.25 8A6.25 6.25 0 1 1 8 1.75",
  completed: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  canceled: `${RING}M3.6 12.4l8.8-8.8`,
  interrupted: `${TRIANGLE}M8 6.25v3M8 11.5v.01`,
  queued: `${RING}M8 4.75V8l2.2 1.3`,
  needs_input: `${RING}M6.5 6v4M9.5 6v4`,
  review:
    "M1.25 8C2.9 4.9 5.15 3.4 8 3.4s5.1 1.5 6.75 4.6c-1.65 3.1-3.9 4.6-6.75 4.6S2.9 11.1 1.25 8zM8 6.1a1.9 1.9 0 1 0 0 3.8 1.9 1.9 0 0 0 0-3.8z",
  alert: `${RING}M8 4.9v3.5M8 11v.01`,
  back: "M10 3 5 8l5 5",
  board: "M2.25 2.75h4.5v10.5h-4.5zM9.25 2.75h4.5v6.5h-4.5z",
  branch:
    "M4.5 2v8.5m0 0a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5zm7-4.5a1.75 1.75 0 1 0 0-3.5 1.75 1.75 0 0 0 0 3.5zm0 0c0 3-3 3.5-7 3.5",
  check: "M3.25 8.5l3.25 3.25 6.25-7.25",
  chevron: "M6.25 4.25 10 8l-3.75 3.75",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M8 3v10M4 9l4 4 4-4",
  edit: "M2.75 13.25l.6-3 7.4-7.4a1.7 1.7 0 0 1 2.4 2.4l-7.4 7.4z",
  execute: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  file: PAGE,
  folder:
    "M1.75 4a1 1 0 0 1 1-1H6l1.5 1.75h5.75a1 1 0 0 1 1 1V12a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1z",
  inbox:
    "M1.75 9 3.7 3.4a1 1 0 0 1 .9-.65h6.8a1 1 0 0 1 .9.65L14.25 9v3.25a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1zm0 0H5.5l.9 1.6h3.2l.9-1.6h3.75",
  inspector:
    "M2.75 2.75h10.5a1 1 0 0 1 1 1v8.5a1 1 0 0 1-1 1H2.75a1 1 0 0 1-1-1v-8.5a1 1 0 0 1 1-1zM10 2.75v10.5",
  more: "M3 7.6a.4.4 0 1 0 .01 0zM8 7.6a.4.4 0 1 0 .01 0zM13 7.6a.4.4 0 1 0 .01 0z",
  plus: "M8 3v10M3 8h10",
  restart: "M2.75 8a5.25 5.25 0 1 0 1.6-3.8L2.5 6m0-3.25V6h3.25",
  ring: RING,
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5 4.75 4.75 0 0 0 0-9.5zM10.5 10.5l3.25 3.25",
  settings:
    "M2 4.75h6m3.5 0H14M2 11.25h2.5m3.5 0h6M9.75 3a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5zM6.25 9.5a1.75 1.75 0 1 0 0 3.5 1.75 1.75 0 0 0 0-3.5z",
  think:
    "M6.25 14h3.5M6 11.5c0-1.75-2.25-2.5-2.25-5.25a4.25 4.25 0 0 1 8.5 0C12.25 9 10 9.75 10 11.5z",
  tool: "M8 2l5.25 3v6L8 14l-5.25-3V5z",
  up: "M8 13V3M4 7l4-4 4 4",
  usage: "M3.25 13.25v-4.5M8 13.25V2.75M12.75 13.25v-7.5",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

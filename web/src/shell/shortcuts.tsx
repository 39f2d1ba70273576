import { session } from "../api/http";
import { shortcutsOn } from "../state/device";
import { navigate } from "../state/route";
import { Dialog, dialog, openDialog } from "../ui/Dialog";
import { Fact } from "../ui/parts";
import { openNewTask } from "./parts";

const element = (selector: string) => document.querySelector<HTMLElement>(selector);

/** Go through the tasks on this screen; on a task's own page, through those in the sidebar. */
function step(by: number) {
  const onTask = location.pathname.startsWith("/tasks/");
  const links = [...document.querySelectorAll<HTMLElement>(`${onTask ? "nav" : "main"} a.to-task`)];
  const at = links.findIndex((link) =>
    onTask ? link.ariaCurrent : link.closest("li")?.contains(document.activeElement),
  );
  const next = links[at < 0 ? 0 : at + by];
  next?.focus();
  if (onTask) next?.click();
}

function search() {
  if (location.pathname !== "/tasks") navigate("/tasks");
  queueMicrotask(() => element("input[type=search]")?.focus());
}

function write() {
  element("#tab-activity")?.click();
  queueMicrotask(() => element("#message")?.focus());
}

function tab(name: string) {
  element(`#tab-${name}`)?.focus();
  element(`#tab-${name}`)?.click();
}

export const openShortcuts = () => openDialog(<Shortcuts />);

const SHORTCUTS: [keys: string, meaning: string, run?: () => void][] = [
  ["c", "New task", openNewTask],
  ["/", "Search", search],
  ["g i", "Go to the inbox", () => navigate("/")],
  ["g b", "Go to the board", () => navigate("/tasks")],
  ["g u", "Go to usage", () => navigate("/usage")],
  ["g s", "Go to settings", () => navigate("/settings")],
  ["j", "Next task", () => step(1)],
  ["k", "Previous task", () => step(-1)],
  ["m", "Write a message", write],
  ["Ctrl Enter", "Send what you wrote"],
  ["1", "Activity", () => tab("activity")],
  ["2", "Summary", () => tab("summary")],
  ["3", "Prompt", () => tab("prompt")],
  ["4", "Changes", () => tab("changes")],
  ["i", "Open or close the inspector", () => element("#inspect")?.click()],
  ["?", "Show this sheet", openShortcuts],
];

export function listenForShortcuts() {
  let before = "";
  addEventListener("keydown", (event) => {
    const typing = (event.target as Element).matches?.(
      "textarea, select, input:not([type=radio], [type=checkbox])",
    );
    const modified = event.ctrlKey || event.metaKey || event.altKey;
    if (typing || modified || dialog.value || !shortcutsOn.value || !session.value) return;
    const keys = before + event.key;
    before = keys === "g" ? "g " : "";
    const run = SHORTCUTS.find(([known]) => known === keys)?.[2];
    if (!run) return;
    event.preventDefault();
    run();
  });
}

export function ShortcutsSwitch() {
  return (
    <label class="check">
      <input
        type="checkbox"
        checked={shortcutsOn.value}
        onChange={(event) => {
          shortcutsOn.value = event.currentTarget.checked;
        }}
      />
      Use single-key shortcuts
    </label>
  );
}

function Shortcuts() {
  return (
    <Dialog title="Keyboard shortcuts">
      <div class="dialog-body">
        <dl class="shortcuts">
          {SHORTCUTS.map(([keys, meaning]) => (
            <Fact name={meaning}>
              {keys.split(" ").map((key) => (
                <kbd>{key}</kbd>
              ))}
            </Fact>
          ))}
        </dl>
        <ShortcutsSwitch />
      </div>
    </Dialog>
  );
}

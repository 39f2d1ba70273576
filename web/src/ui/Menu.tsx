import { useEffect, useRef, useState } from "preact/hooks";
import { Button } from "./Button";

export type Item = { label: string; danger?: boolean; choose: () => void };

/** Move the focus among a group's items, by the arrow keys, Home and End. */
export function moveFocus(event: KeyboardEvent, selector: string, back: string, on: string) {
  const items = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>(selector)];
  const at = items.indexOf(document.activeElement as HTMLElement);
  const steps = { [back]: at - 1, [on]: (at + 1) % items.length, Home: 0, End: -1 };
  const index = steps[event.key];
  if (at < 0 || index === undefined || event.altKey || event.metaKey) return;
  event.preventDefault();
  items.at(index)?.focus();
  return items.at(index);
}

export function Menu({ label, items }: { label: string; items: Item[] }) {
  const [open, setOpen] = useState(false);
  const root = useRef<HTMLDivElement>(null);

  useEffect(() => {
    if (!open) return;
    root.current?.querySelector<HTMLElement>("[role=menuitem]")?.focus();
    const away = (event: Event) => root.current?.contains(event.target as Node) || setOpen(false);
    addEventListener("pointerdown", away);
    return () => removeEventListener("pointerdown", away);
  }, [open]);

  function close() {
    root.current?.querySelector("button")?.focus();
    setOpen(false);
  }

  function onKeyDown(event: KeyboardEvent) {
    moveFocus(event, "[role=menuitem]", "ArrowUp", "ArrowDown");
    if (event.key === "Escape") event.preventDefault();
    if (event.key === "Escape" || event.key === "Tab") close();
  }

  return (
    <div class="menu" ref={root}>
      <Button
        look="quiet"
        icon="more"
        label={label}
        aria-haspopup="menu"
        aria-expanded={open}
        onClick={() => setOpen(!open)}
      />
      {open && (
        <div role="menu" aria-label={label} onKeyDown={onKeyDown}>
          {items.map(({ label, danger, choose }) => (
            <button
              key={label}
              type="button"
              role="menuitem"
              tabIndex={-1}
              class={danger ? "tone-error" : ""}
              onClick={() => {
                close();
                choose();
              }}
            >
              {label}
            </button>
          ))}
        </div>
      )}
    </div>
  );
}

import type { ComponentProps } from "preact";
import type { Action } from "../api/hooks";
import { Icon, type IconName } from "./Icon";

type Props = Omit<ComponentProps<"button">, "onClick" | "name" | "class"> & {
  look?: "primary" | "quiet" | "danger" | "link";
  icon?: IconName;
  /** The name of a button that shows only its icon. */
  label?: string;
  /** While this runs the button is locked, and it shows progress if `name` is what runs. */
  action?: Action;
  name?: string;
  onClick?: () => void;
};

/** Locks with aria-disabled, since `disabled` would drop the keyboard's focus. */
export function Button({ look, icon, label, action, name, onClick, children, ...rest }: Props) {
  const locked = Boolean(action?.busy);
  const busy = locked && action?.busy === name;
  function press(event: MouseEvent) {
    // A double click's second half may land on whatever took the first one's place.
    if (locked || (action && event.detail > 1)) event.preventDefault();
    else onClick?.();
  }
  return (
    <button
      type="button"
      class={`button ${look ?? ""} ${label ? "icon-only" : ""}`}
      aria-label={label}
      title={label}
      aria-disabled={locked || undefined}
      aria-busy={busy || undefined}
      onClick={press}
      {...rest}
    >
      {busy ? <Icon name="running" /> : icon && <Icon name={icon} />}
      {children}
    </button>
  );
}

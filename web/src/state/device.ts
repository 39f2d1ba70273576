// What belongs to this device and not to the record: its screen, its clock, its preferences.
import { effect, signal } from "@preact/signals";
import { stored } from "./stored";

export const appearance = stored<"light" | "dark" | "system">("appearance", "system");
export const shortcutsOn = stored("shortcuts", true);
export const notifying = stored("notifications", false);

function media(query: string) {
  const list = matchMedia(query);
  const matches = signal(list.matches);
  list.onchange = () => {
    matches.value = list.matches;
  };
  return matches;
}

export const phone = media("(width < 760px)");
/** There is no room for the inspector beside the page. */
export const narrow = media("(width < 1100px)");
const prefersDark = media("(prefers-color-scheme: dark)");

effect(() => {
  const dark = appearance.value === "system" ? prefersDark.value : appearance.value === "dark";
  document.documentElement.dataset.theme = dark ? "dark" : "light";
  const bar = document.querySelector("meta[name=theme-color]");
  bar?.setAttribute("content", dark ? "#141518" : "#ffffff");
});

/** For "3 min ago". */
export const now = signal(Date.now());
setInterval(() => {
  now.value = Date.now();
}, 10_000);

import { signal } from "@preact/signals";

export const route = signal(new URL(location.href));

/** The list that was last on screen, with its filters: where a phone's back button leads. */
export const lastList = { href: "/" };
route.subscribe(({ pathname, search }) => {
  if (pathname === "/" || pathname === "/tasks") lastList.href = pathname + search;
});

export function navigate(to: string, replace = false) {
  const same = new URL(to, location.href).href === location.href;
  history[replace || same ? "replaceState" : "pushState"](null, "", to);
  route.value = new URL(location.href);
}

/** Keep a choice in the address, so that a reload or a shared link keeps it too. */
export function setQuery(name: string, value: string) {
  const url = new URL(location.href);
  if (value) url.searchParams.set(name, value);
  else url.searchParams.delete(name);
  navigate(url.href, true);
}

export const query = (name: string) => route.value.searchParams.get(name) ?? "";

addEventListener("popstate", () => {
  route.value = new URL(location.href);
});

addEventListener("click", (event) => {
  const link = (event.target as Element).closest?.("a");
  const modified = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (!link || modified || link.target || link.download || link.hash) return;
  if (link.origin !== location.origin) return;
  event.preventDefault();
  navigate(link.href);
});

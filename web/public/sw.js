// Shows notifications, which a phone allows only from a service worker. It handles no fetches.

const windows = () => self.clients.matchAll({ type: "window", includeUncontrolled: true });

async function show({ title, body, task }) {
  if ((await windows()).some((tab) => tab.focused)) return;
  // Every tab asks; the tag makes that one notification.
  await self.registration.showNotification(title, { body, tag: task, icon: "/icon-192.png" });
}

async function openTask(task) {
  const path = `/tasks/${task}`;
  const [tab] = await windows();
  if (!tab) return self.clients.openWindow(path);
  tab.postMessage(path);
  return tab.focus();
}

self.addEventListener("install", () => self.skipWaiting());
self.addEventListener("message", (event) => event.waitUntil(show(event.data)));
self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(openTask(event.notification.tag));
});

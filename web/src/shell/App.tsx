import { useEffect, useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { connection } from "../api/connection";
import { session } from "../api/http";
import { Board } from "../screens/Board";
import { Inbox } from "../screens/Inbox";
import { TaskScreen } from "../screens/TaskScreen";
import { phone } from "../state/device";
import { route } from "../state/route";
import { followTasks, loaded } from "../state/tasks";
import { Button } from "../ui/Button";
import { closeDialog, dialog } from "../ui/Dialog";
import { Icon } from "../ui/Icon";
import { Empty, Toast } from "../ui/Notes";
import { ScreenHead } from "../ui/parts";
import { Sidebar, TabBar } from "./Navigation";
import { NewTask, Settings, TaskPage, Usage } from "./parts";
import { pairing, SignIn } from "./SignIn";

export function App() {
  return session.value && !pairing.value ? <Shell key={session.value.token} /> : <SignIn />;
}

function Shell() {
  const path = route.value.pathname.replace(/(.)\/$/, "$1");
  const taskId = /^\/tasks\/([^/]+)$/.exec(path)?.[1];
  const main = useRef<HTMLElement>(null);
  const firstPath = useRef<string | null>(path);

  useLayoutEffect(followTasks, []);
  useEffect(() => {
    // Once the first screen is up, so that these also open while the server is away.
    if (!loaded.value) return;
    for (const part of [TaskPage, NewTask]) setTimeout(part.prefetch, 300);
  }, [loaded.value]);
  useLayoutEffect(() => {
    if (firstPath.current === path) return;
    firstPath.current = null;
    closeDialog();
    if (document.activeElement === document.body) main.current?.focus();
  }, [path]);

  return (
    <div class="app" data-connection={connection.value}>
      <button type="button" class="button skip" onClick={() => main.current?.focus()}>
        Go to the content
      </button>
      {!phone.value && <Sidebar path={path} />}
      <main ref={main} tabIndex={-1}>
        {connection.value === "lost" && (
          <p class="offline" role="alert">
            <Icon name="alert" />
            <span>
              <strong>Cannot reach the server.</strong> Reconnecting; your drafts are kept. If it is
              stopped, run <code>wakeful start</code>.
            </span>
          </p>
        )}
        <Screen key={path} path={path} taskId={taskId} />
      </main>
      {phone.value && !taskId && <TabBar path={path} />}
      {dialog.value}
      <Toast />
    </div>
  );
}

function Screen({ path, taskId }: { path: string; taskId?: string }) {
  const [error, tryAgain] = useErrorBoundary(console.error);
  if (error) {
    return (
      <Empty icon="alert" title="This screen could not be drawn">
        <p>Your tasks are not affected. The cause: {String(error)}</p>
        <Button onClick={tryAgain}>Try again</Button>
      </Empty>
    );
  }
  if (taskId) return <TaskScreen id={taskId} />;
  if (path === "/") return <Inbox />;
  if (path === "/tasks") return <Board />;
  if (path === "/usage") return <Usage />;
  if (path === "/settings") return <Settings />;
  return (
    <>
      <ScreenHead title="Not found" />
      <Empty icon="search" title="There is no such page">
        <a href="/">Go to the inbox</a>
      </Empty>
    </>
  );
}

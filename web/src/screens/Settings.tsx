import "../styles/reports.css";
import { useState } from "preact/hooks";
import { encode } from "uqr";
import { server } from "../api/connection";
import { type Post, useAction, useLoad } from "../api/hooks";
import { get, session } from "../api/http";
import type { Api, Page } from "../api/types";
import { ShortcutsSwitch } from "../shell/shortcuts";
import { appearance, notifying } from "../state/device";
import { canNotify } from "../state/notifications";
import { forget } from "../state/stored";
import { clock, moment } from "../text/format";
import { Button } from "../ui/Button";
import { Confirm, Dialog, dialog, openDialog } from "../ui/Dialog";
import { ProblemNote, Waiting } from "../ui/Notes";
import { Fact, ScreenHead } from "../ui/parts";
import { Segments } from "../ui/Segments";

export default function Settings() {
  const info = server.value;
  return (
    <>
      <ScreenHead title="Settings" />
      <div class="screen-body">
        <div class="column report">
          <section>
            <h2>This device</h2>
            <Segments
              name="Appearance"
              options={{ light: "Light", dark: "Dark", system: "System" }}
              value={appearance.value}
              change={(chosen) => {
                appearance.value = chosen;
              }}
            />
            <Notifications />
            <ShortcutsSwitch />
          </section>
          {info?.scopes.includes("admin") && <Devices />}
          <section>
            <h2>Server</h2>
            {info && (
              <dl class="facts">
                <Fact name="Version">{info.version}</Fact>
                <Fact name="Started">{moment(info.started_at)}</Fact>
                <Fact name="Public address">{info.public_url}</Fact>
                <Fact name="Signed in as">{info.caller}</Fact>
                <Fact name="Allowed to">{info.scopes.join(", ")}</Fact>
              </dl>
            )}
            <div class="buttons">
              <Button onClick={() => openDialog(<SignOut />)}>Sign out</Button>
            </div>
          </section>
        </div>
      </div>
    </>
  );
}

function Notifications() {
  const [permission, setPermission] = useState(canNotify && Notification.permission);
  async function turn(on: boolean) {
    notifying.value = on;
    if (on) setPermission(await Notification.requestPermission());
    if (Notification.permission !== "granted") notifying.value = false;
  }
  if (!canNotify) {
    return (
      <p class="hint">
        Notifications need HTTPS and, on an iPhone, this page added to the home screen.
      </p>
    );
  }
  return (
    <div>
      <label class="check">
        <input
          type="checkbox"
          checked={notifying.value}
          onChange={(event) => turn(event.currentTarget.checked)}
        />
        Notify me when a task needs me, while this page is open in the background
      </label>
      {permission === "denied" && (
        <p class="hint">The browser blocks notifications. Allow them in its site settings.</p>
      )}
    </div>
  );
}

function SignOut() {
  async function work(post: Post) {
    const id = session.value?.id;
    // Signing out must work without the server too.
    if (id) await post(`/tokens/${id}/revoke`).catch(() => {});
    forget((name) => name !== "appearance");
  }
  const text = "Drafts on this device are deleted. To come back, run wakeful open or wakeful pair.";
  return <Confirm title="Sign out?" text={text} yes="Sign out" no="Stay" work={work} />;
}

function Devices() {
  // Pairing and revoking both end with a dialog closing.
  const tokens = useLoad("tokens", () => get<Page<Api["TokenInfo"]>>("/tokens"), !dialog.value);
  const action = useAction();

  async function pair(post: Post) {
    openDialog(<Pair pairing={await post("/pairings")} />);
  }

  function revoke({ id, name }: Api["TokenInfo"]) {
    const work = (post: Post) => post(`/tokens/${id}/revoke`);
    const text = "It loses access at once. Tasks that it started go on.";
    openDialog(<Confirm title={`Revoke ${name}?`} text={text} yes="Revoke" work={work} />);
  }

  return (
    <section>
      <div class="section-head">
        <h2>Devices and tokens</h2>
        <Button action={action} name="pair" onClick={() => action.run("pair", pair)}>
          Pair a device
        </Button>
      </div>
      <ProblemNote problem={action.problem} />
      {!tokens.value && <Waiting {...tokens} />}
      <ul class="rows">
        {tokens.value?.items.map((token) => (
          <li key={token.id}>
            <span class="grow">
              {token.name}
              {token.id === session.value?.id && <span class="tag">This device</span>}
              <small>
                {token.device ? "Device" : "Token"} · {token.scopes.join(", ")} · added{" "}
                {moment(token.created_at)}
              </small>
            </span>
            <Button aria-label={`Revoke ${token.name}`} onClick={() => revoke(token)}>
              Revoke
            </Button>
          </li>
        ))}
      </ul>
    </section>
  );
}

function Pair({ pairing }: { pairing: Api["Pairing"] }) {
  const link = new URL(pairing.path, server.value?.public_url ?? location.origin);
  const { data, size } = encode(link.href, { border: 4 });
  const modules = data.flatMap((row, y) => row.map((on, x) => (on ? `M${x} ${y}h1v1h-1z` : "")));
  return (
    <Dialog title="Pair a device">
      <div class="dialog-body">
        <svg class="qr" viewBox={`0 0 ${size} ${size}`} role="img" aria-label="QR code of the link">
          <path d={modules.join("")} />
        </svg>
        <label class="field">
          Scan the code, or open this link. It works once, until {clock(pairing.expires_at)}.
          <input readOnly value={link.href} onFocus={(event) => event.currentTarget.select()} />
        </label>
        {/^(localhost|127\.|\[::1\])/.test(link.hostname) && (
          <p class="hint">
            Only this machine can reach that address. For a phone, put wakeful behind Tailscale or a
            reverse proxy, and set <code>public_url</code> in its config.
          </p>
        )}
      </div>
    </Dialog>
  );
}

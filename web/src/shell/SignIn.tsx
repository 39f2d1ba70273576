import { signal } from "@preact/signals";
import { useEffect, useState } from "preact/hooks";
import { useAction } from "../api/hooks";
import { asProblem, Problem, post, send, session } from "../api/http";
import type { Api } from "../api/types";
import { navigate } from "../state/route";
import { Button } from "../ui/Button";
import { ProblemNote, toast } from "../ui/Notes";
import { submits, Title } from "../ui/parts";

const codeIn = (link: string) => /#pair=([\w-]+)/.exec(link)?.[1];

/** The code of a sign-in link that has been opened and not yet used. */
export const pairing = signal<string | undefined>();

function takeCodeFromAddress() {
  const code = codeIn(location.hash);
  if (!code) return;
  navigate(location.pathname + location.search, true);
  pairing.value = code;
}
takeCodeFromAddress();
addEventListener("hashchange", takeCodeFromAddress);

/** For the list of devices: "Firefox on Android". */
function deviceName() {
  const first = (names: string[]) => names.find((name) => navigator.userAgent.includes(name));
  const browser = first(["Firefox", "Edg", "Chrome", "Safari"])?.replace("Edg", "Edge");
  const system = first(["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"]);
  return `${browser ?? "Browser"}${system ? ` on ${system}` : ""}`;
}

const accepts = (token: string) =>
  send("/server", { headers: { Authorization: `Bearer ${token}` } });

async function redeem(code: string) {
  // `wakeful open` in a browser that is signed in already should not add another device.
  const known = session.peek();
  const { scopes }: Partial<Api["ServerInfo"]> = known?.id
    ? await accepts(known.token).then(
        (reply) => reply.json(),
        () => ({}),
      )
    : {};
  if (scopes?.includes("admin")) return;
  const body = { code, name: deviceName() };
  const { id, token } = await post<Api["IssuedToken"]>("/pairings/redeem", body);
  session.value = { id, token };
}

async function signIn(text: string) {
  const code = codeIn(text);
  if (code) return redeem(code);
  if (!/^[!-~]+$/.test(text)) throw new Problem("That is neither a sign-in link nor a token.", 400);
  await accepts(text);
  session.value = { id: null, token: text };
}

const linkProblem = signal<Problem | null>(null);

async function followLink(code: string) {
  linkProblem.value = await redeem(code).then(() => null, asProblem);
  if (linkProblem.value && session.value) toast(linkProblem.value.message);
  pairing.value = undefined;
}

export function SignIn() {
  const action = useAction();
  const [text, setText] = useState("");
  const code = pairing.value;

  useEffect(() => {
    if (code) followLink(code);
  }, [code]);

  if (code) return null;
  return (
    <main class="sign-in">
      <Title>Sign in</Title>
      <img src="/icon.svg" alt="" width={40} height={40} />
      <h1>Sign in to wakeful</h1>
      <p>
        On the machine that runs it, <code>wakeful open</code> signs a browser in, and{" "}
        <code>wakeful pair</code> shows a code for a phone.
      </p>
      <form onSubmit={submits(() => action.run("typed", () => signIn(text.trim())))}>
        <label class="field">
          Or paste a sign-in link or a token
          <input
            type="password"
            required
            autocomplete="off"
            value={text}
            onInput={(event) => setText(event.currentTarget.value)}
          />
        </label>
        <ProblemNote problem={action.problem ?? linkProblem.value} />
        <Button type="submit" look="primary" action={action} name="typed">
          Sign in
        </Button>
      </form>
    </main>
  );
}

import { send } from "./http";

export type Frame = { event: string; data: string };

/** Read server-sent events until the stream ends. EventSource could not send the token. */
export async function readStream(signal: AbortSignal, receive: (frame: Frame) => void) {
  const { body } = await send("/stream", { signal });
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (reader) {
    const { done, value } = await reader.read();
    if (done) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) receive(parse(block));
  }
}

function parse(block: string): Frame {
  const lines = block.split("\n");
  const field = (name: string) =>
    lines
      .find((line) => line.startsWith(name))
      ?.slice(name.length)
      .trim() ?? "";
  const data = field("data:");
  return { event: field("event:") || (data ? "tasks" : "ping"), data };
}

// Markdown becomes elements, never HTML, so nothing that an agent writes can be markup.
import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { type ComponentChildren, h } from "preact";
import { useMemo } from "preact/hooks";
import { Code } from "./Code";
import { Link } from "./Link";

/** Past this, parsing again for each streamed piece would stall the page. */
const LONGEST = 200_000;

export function Markdown({ text }: { text: string }) {
  return useMemo(() => <div class="markdown">{parse(text)}</div>, [text]);
}

function parse(text: string) {
  try {
    if (text.length <= LONGEST) return draw(new Lexer({ gfm: true, breaks: true }).lex(text));
  } catch {
    // Nested too deeply for the parser.
  }
  return <p class="verbatim">{text}</p>;
}

function draw(tokens: Token[] = []): ComponentChildren {
  return (tokens as MarkedToken[]).map(drawToken);
}

function drawToken(token: MarkedToken): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? draw(token.tokens) : unescaped(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{draw(token.tokens)}</p>;
    case "heading":
      // Ranked below the page's own headings, whatever the author chose.
      return <h3 class={`depth-${token.depth}`}>{draw(token.tokens)}</h3>;
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, draw(token.tokens));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} language={token.lang?.split(" ")[0]} />;
    case "link":
      return <Link href={unescaped(token.href)}>{draw(token.tokens)}</Link>;
    case "image":
      return <Link href={unescaped(token.href)}>Image: {token.text || token.href}</Link>;
    case "list":
      return token.ordered ? (
        <ol start={token.start || 1}>{draw(token.items)}</ol>
      ) : (
        <ul>{draw(token.items)}</ul>
      );
    case "list_item":
      return <li>{draw(token.tokens)}</li>;
    case "checkbox":
      return token.checked ? "☑ " : "☐ ";
    case "table":
      return <Table {...token} />;
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function Table({ header, rows }: Tokens.Table) {
  const cells = (row: Tokens.TableCell[], tag: "th" | "td") =>
    row.map((cell) => h(tag, { class: cell.align ?? "" }, draw(cell.tokens)));
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a wide table scrolls, also by keyboard
    <div class="scrolls" tabIndex={0}>
      <table>
        <thead>
          <tr>{cells(header, "th")}</tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>{cells(row, "td")}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Only what looks like `&amp;` reaches the parser, and only its text comes back. */
function unescaped(text: string) {
  return text.replace(
    /&#?\w{1,32};/g,
    (entity) => new DOMParser().parseFromString(entity, "text/html").body.textContent || " ",
  );
}

import type { ComponentChildren } from "preact";

const SAFE = /^(https?:\/\/|mailto:)/i;

/** A link that an agent or a person wrote. Anything but the web and mail stays text. */
export function Link({ href, children }: { href: string; children: ComponentChildren }) {
  if (!SAFE.test(href)) return <span title={href}>{children}</span>;
  return (
    <a href={href} title={href} target="_blank" rel="noopener noreferrer nofollow">
      {children}
    </a>
  );
}

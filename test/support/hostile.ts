import fc from "fast-check";
import MarkdownIt from "markdown-it";

const PIECES = [
  ...[
    "`",
    "```",
    "~~~",
    "\n",
    "\n\n",
    "\r",
    "\t",
    "    ",
    " ",
    "\\",
    "|",
    "*",
    "_",
    "#",
    "=",
    "-",
    "1.",
    ">",
    "a",
    "\u0000",
  ],
  ...[
    "/close",
    "/merge",
    "@all",
    "#12",
    "!3",
    "[x](http://evil.example)",
    "![i](x)",
    "http://evil.example",
    "www.evil.example",
  ],
  ...["<img src=x>", "</details>", "<!--", "-->", "- [ ] ", "&#64;all", "{{ x }}", "\u202e"],
];

/** Text made of everything that means something to Markdown or to a forge. */
export const hostileText = fc.array(fc.constantFrom(...PIECES), { maxLength: 12 }).map((pieces) => pieces.join(""));

const OUR_HTML = /^(<details><summary>[\w ,()]+<\/summary>|<\/details>|<\/?sub>)\s*$/;

/** What a forge would act on in a comment, leaving out the HTML that our templates write. */
export function hazardsIn(comment: string) {
  const parser = new MarkdownIt({ html: true, linkify: true });
  // Forges link what has a scheme or starts with www, and an e-mail address only where it would be a mention too.
  parser.linkify.set({ fuzzyLink: false, fuzzyEmail: false });
  const blocks = parser.parse(comment.replaceAll("\r", ""), {});
  const tokens = blocks.flatMap((token) => [token, ...(token.children ?? [])]);
  const texts = tokens.filter(({ type }) => type === "text").map(({ content }) => content);
  const found = {
    link:
      tokens.some(({ type }) => type === "link_open" || type === "image") ||
      texts.some((text) => /\bwww\.|:\/\//.test(text)),
    html: tokens.some(({ type, content }) => type.startsWith("html") && !OUR_HTML.test(content)),
    mention: texts.some((text) => /@\w/.test(text)),
    reference: texts.some((text) => /[#!]\d/.test(text)),
    "quick action": blocks.some(({ type, content }) => type === "inline" && /^\//m.test(content)),
  };
  return Object.keys(found).filter((name) => found[name]);
}

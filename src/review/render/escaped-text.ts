/** A backslash escape of a double-quoted YAML, JSON or Go string. One that ends a line joins the next line to it. */
const ESCAPE = /\\(?:x([\da-fA-F]{2})|u([\da-fA-F]{4})|U0000([\da-fA-F]{4})|\r?\n[ \t]*|(.))/g;
const WHITESPACE: Readonly<Record<string, string>> = { n: "\n", r: "\r", t: "\t" };
/** A file in a JSON string, in a YAML string, in a template's string is as deep as anyone writes. */
export const MAX_QUOTING_DEPTH = 3;

/** Takes one level of escapes out of the text. */
export function decodeEscapes(text: string): string {
  return text.replace(ESCAPE, (_escape, byte, short, long, character = "") => {
    const digits = byte ?? short ?? long;
    return digits ? String.fromCharCode(Number.parseInt(digits, 16)) : (WHITESPACE[character] ?? character);
  });
}

/** The text, followed by what its lines with escapes stand for. A search then also finds what quoted strings hold. */
export function appendDecodedLines(text: string): string {
  const levels = [text];
  for (let last = text; levels.length <= MAX_QUOTING_DEPTH && last.includes("\\"); levels.push(last))
    last = decodeEscapes(selectEscapedLines(last));
  return levels.length === 1 ? text : levels.join("\n");
}

function selectEscapedLines(text: string): string {
  const lines: string[] = [];
  for (let at = text.indexOf("\\"); at >= 0; ) {
    let end = at;
    do end = text.indexOf("\n", end + 1);
    while (end >= 0 && text.slice(end - 2, end).includes("\\"));
    if (end < 0) end = text.length;
    lines.push(text.slice(text.lastIndexOf("\n", at) + 1, end));
    at = text.indexOf("\\", end);
  }
  return lines.join("\n");
}

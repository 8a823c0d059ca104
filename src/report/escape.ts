/** Invisible, and it ends a mention, a reference or a bare link. */
const WORD_JOINER = "\u2060";

/** Carriage returns go first: GitLab deletes them, which could join backticks into a fence. */
export function withoutControls(text: string): string {
  return text.replaceAll("\r", "").replace(/(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

function oneLine(text: string): string {
  return withoutControls(text).replace(/[\n\t]+/g, " ");
}

/** Text that stays text in Markdown: no markup, link, mention, reference or quick action. */
export function escapeText(text: string): string {
  return oneLine(text)
    .replace(/@|[#!%&$~^](?=\w|")|:(?=\/\/)|\bwww(?=\.)|\bGH(?=-\d)/gi, `$&${WORD_JOINER}`)
    .replace(/[\\`*_[\]<>&|~#$]/g, "\\$&")
    .replace(/^\s+/, " ")
    .replace(/^( ?)([-+=/])/, "$1\\$2")
    .replace(/^( ?\d+)([.)](?=\s|$))/, "$1\\$2");
}

function backticksLongerThanAnyIn(text: string, least: number): string {
  return "`".repeat((text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length + 1), least));
}

export function codeSpan(text: string): string {
  const content = oneLine(text).replaceAll("`", "'");
  return content.trim() === "" ? "` `" : `\`${content}\``;
}

/** A table splits its cells before it looks for code, so a bar must not reach it. */
export function codeCell(text: string): string {
  return codeSpan(text.replaceAll("|", "¦"));
}

/** A message in which backticks mark code. */
export function escapeProse(text: string): string {
  const parts = text.split("`");
  const isCode = (index: number): boolean => index % 2 === 1 && index < parts.length - 1;
  return parts
    .map((part, index) => {
      // Two spans with nothing between them would read as one longer delimiter.
      if (!isCode(index)) return part === "" && index > 0 && index < parts.length - 1 ? " " : escapeText(part);
      return codeSpan(part);
    })
    .join("");
}

export function escapeProseCell(text: string): string {
  return escapeProse(text.replaceAll("|", "¦"));
}

/** A code block that its content cannot end. It must start at the beginning of a line. */
export function fenced(text: string, language: string): string {
  const content = withoutControls(text).replace(/^\//gm, " /");
  const fence = backticksLongerThanAnyIn(content, 3);
  return `${fence}${language}\n${content.replace(/\n$/, "")}\n${fence}`;
}

/** An address from a forge, safe between the brackets of a link. */
export function linkTarget(url: string): string {
  return /^https?:\/\//.test(url)
    ? url.replace(/[^\w:/?#=&%.~+-]/g, (character) => `%${character.charCodeAt(0).toString(16).padStart(2, "0")}`)
    : "#";
}

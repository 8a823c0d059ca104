import type { Position } from "../../lib/errors.ts";
import { escapeRegExp } from "../../lib/text.ts";
import { formatYaml } from "../../lib/yaml/print.ts";
import { readText } from "../../model/files.ts";
import type { Finding } from "../../model/review.ts";
import type { RuleContext } from "./rule.ts";

/** Gives the text that replaces a line, or undefined if the line is not what was expected. */
export type LineEdit = (line: string) => string | undefined;

/** Adds a one-click suggestion to the position, if `edit` can change the line that head has there. */
export async function addSuggestion(
  position: Position,
  { head }: RuleContext,
  edit: LineEdit | undefined,
): Promise<Position & Pick<Finding, "suggestion">> {
  const { file: path, line } = position;
  if (!edit || path === undefined || !line) return position;
  const file = head.tree.getFile(path);
  if (!file) return position;
  const before = (await readText(file)).split(/\r?\n/)[line - 1];
  if (before === undefined) return position;
  const after = edit(before);
  if (after === undefined || after === before) return position;
  return { ...position, suggestion: { before, after } };
}

/**
 * Turns `key: from` into `key: to`, keeping indentation, quotes and comment. The line must hold `from` literally and
 * only once, because a template action or a YAML alias gets its value from somewhere else.
 */
export function createValueEdit(key: string, from: string, to: string | boolean): LineEdit {
  const pair = new RegExp(
    `(?<=^[^#]*)((?:^|[\\s{,])["']?${escapeRegExp(key)}["']?:)(\\s+(["']?)${escapeRegExp(from)}\\3${from ? "" : "|"})(?=\\s*$|\\s+#|\\s*[,}])`,
    "g",
  );
  return (line) => {
    const [match, second] = line.matchAll(pair);
    if (!match || second || line.includes("{{")) return undefined;
    const [whole, start = "", value = "", quote] = match;
    const spacing = /^\s+(?=\S)/.exec(value)?.[0] ?? " ";
    return `${line.slice(0, match.index)}${start}${spacing}${formatScalar(to, quote)}${line.slice(match.index + whole.length)}`;
  };
}

function formatScalar(value: string | boolean, quote: string | undefined): string {
  if (typeof value === "boolean") return String(value);
  if (quote === "'") return `'${value.replaceAll("'", "''")}'`;
  const isPlain = !quote && /^[\w./@:+-]+$/.test(value) && formatYaml(value).trim() === value;
  return isPlain ? value : JSON.stringify(value);
}

import { closest, distance } from "fastest-levenshtein";

/** With commas between the thousands. `toLocaleString` would load a locale, which takes as long as a render. */
export function formatNumber(amount: number): string {
  return String(amount).replace(/(?<!\..*)\B(?=(\d{3})+(?!\d))/g, ",");
}

export function formatCount(amount: number, noun: string, plural: string = `${noun}s`): string {
  return `${formatNumber(amount)} ${amount === 1 ? noun : plural}`;
}

/** `a, b and c`, or `a, b and 5 more` past `limit`. */
export function formatList(items: readonly string[], limit: number = Number.POSITIVE_INFINITY): string {
  if (items.length < 2) return items[0] ?? "";
  const shown = items.length > limit + 1 ? [...items.slice(0, limit), `${items.length - limit} more`] : items;
  return `${shown.slice(0, -1).join(", ")} and ${shown.at(-1)}`;
}

/** Marks text as code inside a message. */
export function code(text: string): string {
  return `\`${text.replaceAll("`", "'")}\``;
}

export function shorten(text: string, length: number): string {
  return text.length > length ? `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : text;
}

/** Lays out rows as lines of a plain-text table, with each column as wide as its longest cell. */
export function alignColumns(rows: readonly (readonly string[])[]): string[] {
  const widths = rows[0]?.map((_cell, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0),
  );
  return rows.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths?.[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

/** People type names in any case. */
export function isSameName(a: string | undefined, b: string | undefined): boolean {
  return a?.toLowerCase() === b?.toLowerCase();
}

/** The candidate that `typed` is probably a misspelling of. */
export function findNearest(typed: string, candidates: readonly string[]): string | undefined {
  if (candidates.length === 0) return undefined;
  const lowered = candidates.map((candidate) => candidate.toLowerCase());
  const best = closest(typed.toLowerCase(), lowered);
  const allowed = Math.min(3, Math.ceil(best.length / 3));
  return distance(typed.toLowerCase(), best) <= allowed ? candidates[lowered.indexOf(best)] : undefined;
}

/** One argument of a command that a reader will paste into a shell. */
export function quoteForShell(text: string): string {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

/** The words of an identifier, in lower case and without digits: `dbURLs2` and `DB_URLS` both give `db` and `urls`. */
export function splitWords(identifier: string): string[] {
  const words = identifier.match(/[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+/g) ?? [];
  return words.map((word) => word.toLowerCase());
}

export function escapeRegExp(text: string): string {
  return text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
}

/** One UTF-16 unit as JSON, YAML and regular expressions escape it. */
export function formatUnicodeEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

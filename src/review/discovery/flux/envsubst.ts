import { type ProblemError, renderError, uncheckableError } from "../../../lib/errors.ts";

const MAX_DEPTH = 50;
const MAX_LENGTH = 16 * 2 ** 20;
const HEAD = /(#?)([\p{L}\p{Nd}_]+)(:[-=?+]?|=|,,?|\^\^?|\/[/#%]?|##?|%%?|)/uy;

/** One `${…}`. */
export interface Expansion {
  name: string;
  /** The whole `${…}` as written. */
  text: string;
  hasDefault: boolean;
  /** Returns the replacement text for this value of the variable. */
  apply(value: string): string;
}

/**
 * Replaces each `${…}` by the result of `resolve`. The forms are those of Flux's envsubst, which differ from bash's:
 * `:+` and `:?` give defaults, and the text to replace is not a pattern. Throws a `ProblemError`.
 */
export function envsubst(input: string, resolve: (expansion: Expansion) => string): string {
  let position = 0;

  function take(text: string): boolean {
    const found = input.startsWith(text, position);
    if (found) position += text.length;
    return found;
  }

  function findNext(character: string): number {
    const index = input.indexOf(character, position);
    return index < 0 ? input.length : index;
  }

  /** Reads up to one of `stops`. The first character of each of `escapes` is dropped. */
  function readUntil(stops: string, escapes: readonly string[], depth: number): string {
    let text = "";
    while (position < input.length && !stops.includes(input.charAt(position))) {
      // Outside an expansion, only a dollar sign matters.
      const plainEnd = depth > 0 ? position : findNext("$");
      if (plainEnd > position) {
        text += input.slice(position, plainEnd);
        position = plainEnd;
      } else if (escapes.some(take)) text += input.charAt(position - 1);
      else text += take("${") ? readExpansion(depth + 1) : input.charAt(position++);
      if (text.length > MAX_LENGTH) throw createLimitError();
    }
    return text;
  }

  function readExpansion(depth: number): string {
    if (depth > MAX_DEPTH) throw createLimitError();
    const start = position - 2;
    const head = new RegExp(HEAD);
    head.lastIndex = position;
    const [whole, length, name, operator = ""] = head.exec(input) ?? [];
    if (!whole || !name || (length && operator)) throw createSyntaxError();
    position += whole.length;
    const args = readArguments(operator, depth);
    if (!take("}")) throw createSyntaxError();
    return resolve({
      name,
      text: input.slice(start, position),
      hasDefault: isDefault(operator),
      apply: (value) => (length ? String(Buffer.byteLength(value)) : applyOperator(operator, value, args)),
    });
  }

  function readArguments(operator: string, depth: number): string[] {
    if (/^[,^]|^$/.test(operator)) return [];
    if (isDefault(operator)) return [readUntil("}", [], depth)];
    const replaces = operator.startsWith("/");
    const escapes = replaces ? ["$$", "\\/", "\\\\"] : [];
    // Only replacements and substrings take a second argument.
    const separator = replaces || operator === ":" ? operator.charAt(0) : "";
    const first = readUntil(replaces ? "/" : `${separator}}`, escapes, depth);
    if (!separator || !take(separator)) return [first];
    while (take(separator));
    return input[position] === "}" ? [first] : [first, readUntil("}", escapes, depth)];
  }

  return readUntil("", ["$$"], 0);
}

function isDefault(operator: string): boolean {
  return /^(:[-=?+]|=)$/.test(operator);
}

function applyOperator(operator: string, value: string, [first = "", second]: readonly string[]): string {
  switch (operator) {
    case "^^":
      return value.toUpperCase();
    case ",,":
      return value.toLowerCase();
    case "^":
    case ",":
      return value.replace(/^./su, (letter) => applyOperator(operator.repeat(2), letter, []));
    case ":":
      return takeSubstring(value, first, second);
    case "/":
      return value.replace(first, () => second ?? "");
    case "//":
      if (value.split(first).length * (second?.length ?? 0) > MAX_LENGTH) throw createLimitError();
      return value.replaceAll(first, () => second ?? "");
    case "/#":
      return second !== undefined && value.startsWith(first) ? second + value.slice(first.length) : value;
    case "/%":
      return second !== undefined && value.endsWith(first)
        ? value.slice(0, value.length - first.length) + second
        : value;
    case "#":
    case "##":
      return value.slice(listMatchingPrefixes(first, value).at(operator === "#" ? 0 : -1));
    case "%":
    case "%%":
      return reverse(applyOperator(operator.replaceAll("%", "#"), reverse(value), [reverse(first)]));
    default:
      return value || first;
  }
}

function takeSubstring(value: string, offset: string, length = String(value.length)): string {
  if (![offset, length].every((number) => /^[-+]?\d+$/.test(number))) return value;
  const start = Number(offset) < 0 ? Math.max(0, value.length + Number(offset)) : Number(offset);
  return value.slice(start, start + Number(length));
}

/** Lists the lengths, ascending and never 0, of the prefixes that match a shell pattern, without backtracking. */
function listMatchingPrefixes(pattern: string, value: string): number[] {
  if (pattern.length * value.length > MAX_LENGTH) throw createLimitError();
  let ends = [0];
  for (const token of pattern.match(/\[[^\]]+\]|\\?./gs) ?? []) {
    const [shortest] = ends;
    if (shortest === undefined) break;
    ends =
      token === "*"
        ? Array.from({ length: value.length - shortest + 1 }, (_item, index) => shortest + index)
        : ends.filter((end) => end < value.length && matchesToken(token, value.charAt(end))).map((end) => end + 1);
  }
  return ends.filter((end) => end > 0);
}

function matchesToken(token: string, character: string): boolean {
  const [, not, members] = /^\[(\^?)(.+)\]$/s.exec(token) ?? [];
  if (!members) return token === "?" || token.endsWith(character);
  const ranges = [...members.matchAll(/(.)(?:-(.))?/gs)];
  return ranges.some(([, low = "", high = low]) => low <= character && character <= high) === !not;
}

function reverse(text: string): string {
  return [...text].reverse().join("");
}

/** The error does not quote the input, which may come from a Secret. */
function createSyntaxError(): ProblemError {
  return renderError("a `${` starts no substitution that Flux can read");
}

function createLimitError(): ProblemError {
  return uncheckableError(`the substitutions nest over ${MAX_DEPTH} deep, or grow past ${MAX_LENGTH / 2 ** 20} MiB`);
}

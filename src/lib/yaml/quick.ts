import { load, Schema, Type } from "js-yaml";
import { MAX_YAML_TOKENS } from "../limits.ts";

/** A text has at most two tokens for each character. */
const MAX_LENGTH = MAX_YAML_TOKENS / 2;
/** Far below the full parser's limits, so that it alone has to word a refusal. `js-yaml` stops at this depth too. */
const MAX_DEPTH = 100;
const MAX_EXPANDED_SIZE = 200_000;

/** Text that the two libraries may read differently. `test/unit/lib/yaml/quick.test.ts` searches for more. */
const DISPUTED = new RegExp(
  [
    // Tabs, byte order marks, and line breaks other than LF and CRLF.
    /[\t\ufeff\u0085\u2028\u2029]|\r(?!\n)/,
    // Directives and document markers.
    /\n(?:%|\.\.\.|---)|^(?:%|\.\.\.|---)/,
    // An empty tag.
    /!(?<=(?:^|[\n:,?[{-]) *!)(?:[\s\]},]|$)/,
    // An anchor that starts a line, or that is followed by no ordinary value.
    /&(?<=(?:^|\n) *&)[^&]|&(?<![^\s[{,]&)[^\s[{,]*(?:[[{]|\s+[:&*!|>]| [^\n]{0,200}:(?:\s|$))/,
    // An alias that may be a key.
    /\*(?:(?<=[{,] *\*)\w|(?<!\S\*)[\w-]+ +:)/,
    // A dash with nothing after it, which `js-yaml` can put into the wrong list.
    /-(?<!\S-)(?: +&\S+)?(?: +#| *\r?\n)/,
    // A block of text that states its indentation, or that starts with a line of spaces.
    /[|>][-+]?(?:\d[-+]?(?: +#| *\r?\n)| *[\r\n]+ +\r?\n)/,
    // A last line of spaces alone, and an empty line after an escaped line break.
    /\n +$|\\\r?\n *\r?\n/,
  ]
    .map(({ source }) => source)
    .join("|"),
);

const FIRST_CONTENT = /^( *)[^ \r\n#]/m;

/** Reads an unquoted scalar that is no string. It gives undefined for a string. */
export type ScalarReader = (text: string) => unknown;

/** A number or a boolean with its text, for a reader to whom either may count. */
export class TypedScalar {
  readonly value: number | bigint | boolean;
  readonly source: string;
  /** `js-yaml` then turns it into a key with `toString`, and does not take it for a map. */
  readonly [Symbol.toStringTag] = "TypedScalar";

  constructor(value: number | bigint | boolean, source: string) {
    this.value = value;
    this.source = source;
  }

  toString(): string {
    return String(this.value);
  }
}

/** A schema with no tag that a text could name, so that any tagged value is left to the full parser. */
export function createQuickSchema(read: ScalarReader, others: readonly Type[] = []): Schema {
  const scalar = new Type("\0", { kind: "scalar", resolve: (text) => read(text) !== undefined, construct: read });
  return new Schema({ implicit: [scalar, ...others] });
}

/**
 * Parses one ordinary document with `js-yaml`, which is several times as fast as `yaml`. Gives undefined for a mistake
 * or anything unusual; the caller then asks `yaml`, which knows positions and Go's quirks.
 */
export function parseQuickly(text: string, schema: Schema): unknown {
  if (text.length > MAX_LENGTH || DISPUTED.test(text)) return undefined;
  const indent = FIRST_CONTENT.exec(text)?.[1];
  if (indent !== "") return indent === undefined ? null : undefined;
  try {
    const value = load(text, { schema, onWarning: rethrow });
    if (typeof value !== "object" || value === null) return undefined;
    return text.includes("&") && text.includes("*") && measure(value, 0, MAX_EXPANDED_SIZE) < 0 ? undefined : value;
  } catch {
    return undefined;
  }
}

function rethrow(warning: Error): never {
  throw warning;
}

/** What is left of `budget` once the value's aliases are expanded. Negative if it is too large, or holds itself. */
function measure(value: unknown, depth: number, budget: number): number {
  if (depth > MAX_DEPTH) return -1;
  if (typeof value !== "object" || value === null)
    return budget - 1 - (typeof value === "string" ? value.length / 64 : 0);
  let left = budget - 1;
  for (const [key, item] of Object.entries(value))
    if (left >= 0) left = measure(item, depth + 1, left - 1 - key.length / 64);
  return left;
}

import { isIPv4, isIPv6 } from "node:net";
import { formatJson, getList, isObject, type Json, type JsonObject, type PathSegment } from "../../lib/json.ts";
import { code, formatCount, formatList, shorten } from "../../lib/text.ts";
import type { Fault } from "./fault.ts";
import { matchesPattern } from "./pattern.ts";

const TYPE_WORDS: Readonly<Record<string, string>> = {
  string: "a string",
  integer: "a whole number",
  number: "a number",
  boolean: "a boolean",
  array: "a list",
  object: "a map",
  null: "null",
};

/** The string formats that are checked. The API server knows more, and ignores a format that it does not know. */
const FORMATS: ReadonlyMap<Json | undefined, (text: string) => boolean> = new Map([
  ["date-time", (text: string) => /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(.\d+)?(Z|[-+]\d\d:\d\d)$/i.test(text)],
  ["date", (text: string) => /^\d{4}-\d\d-\d\d$/.test(text)],
  ["byte", (text: string) => isBase64(text)],
  ["ipv4", (text: string) => isIPv4(text.replace(/\b0+(?=\d)/g, "")) || isIPv6(text)],
  ["ipv6", isIPv6],
]);

export function isBase64(text: string): boolean {
  const joined = text.replace(/[\r\n]/g, "");
  return joined.length % 4 === 0 && /^[A-Za-z\d+/]*={0,2}$/.test(joined);
}

function getOpenApiType(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return typeof value === "bigint" || Number.isInteger(value) ? "integer" : typeof value;
}

/** Returns a fault unless the value has one of the OpenAPI types. */
export function checkType(value: Json, types: readonly string[], at: PathSegment[]): Fault | undefined {
  const actual = getOpenApiType(value);
  if (types.includes(actual) || (actual === "integer" && types.includes("number"))) return undefined;
  const wanted = types.map((type) => TYPE_WORDS[type]).join(" or ");
  return { at, kind: "type", problem: `must be ${wanted}, not ${TYPE_WORDS[actual]}` };
}

export function checkSchemaType(value: Json, schema: JsonObject, at: PathSegment[]): Fault | undefined {
  if (schema["x-kubernetes-int-or-string"] === true) return checkType(value, ["integer", "string"], at);
  const { type } = schema;
  return typeof type === "string" && Object.hasOwn(TYPE_WORDS, type) ? checkType(value, [type], at) : undefined;
}

/** Formats a value so that equal values give equal text, whatever the order of their keys. */
export function formatIdentity(value: Json): string {
  if (Array.isArray(value)) return `[${value.map(formatIdentity)}]`;
  if (!isObject(value)) return formatJson(value);
  return `{${Object.entries(value)
    .map(([key, item]) => `${formatJson(key)}:${formatIdentity(item)}`)
    .sort()}}`;
}

export function createEnumFault(allowed: readonly Json[], at: PathSegment[]): Fault {
  const names = allowed.map((entry) => code(typeof entry === "string" && entry ? entry : formatJson(entry)));
  return { at, kind: "enum", problem: `must be ${names.length > 1 ? "one of " : ""}${formatList(names, 8)}` };
}

/** Checks the keywords `enum`, `pattern` and `format`. */
export function findValueFaults(value: Json, schema: JsonObject, at: PathSegment[]): Fault[] {
  const allowed = getList(schema, "enum");
  if (allowed.length > 0 && !allowed.includes(value) && !allowed.map(formatIdentity).includes(formatIdentity(value)))
    return [createEnumFault(allowed, at)];
  if (typeof value !== "string") return [];
  const { pattern, format } = schema;
  if (typeof pattern === "string" && matchesPattern(pattern, value) === false) {
    return [{ at, kind: "pattern", problem: `must match ${code(shorten(pattern, 120))}` }];
  }
  const isMalformed = FORMATS.get(format)?.(value) === false;
  return isMalformed ? [{ at, kind: "pattern", problem: `must have the format ${code(String(format))}` }] : [];
}

/** Checks the keywords that limit a number, or the size of a string, list or map. */
export function findBoundFaults(value: Json, schema: JsonObject, at: PathSegment[]): Fault[] {
  const isNumber = typeof value === "number" || typeof value === "bigint";
  const problems = isNumber ? listNumberProblems(value, schema) : listSizeProblems(value, schema);
  return problems.map((problem) => ({ at, kind: "bound", problem }));
}

function listNumberProblems(value: number | bigint, schema: JsonObject): string[] {
  const { minimum, maximum, multipleOf } = schema;
  const problems: string[] = [];
  if (typeof minimum === "number") {
    if (schema.exclusiveMinimum === true && value <= minimum) problems.push(`must be more than ${minimum}`);
    else if (value < minimum) problems.push(`must be at least ${minimum}`);
  }
  if (typeof maximum === "number") {
    if (schema.exclusiveMaximum === true && value >= maximum) problems.push(`must be less than ${maximum}`);
    else if (value > maximum) problems.push(`must be at most ${maximum}`);
  }
  if (Number.isInteger(multipleOf) && Number(value) % Number(multipleOf) !== 0) {
    problems.push(`must be a multiple of ${multipleOf}`);
  }
  return problems;
}

function listSizeProblems(value: Json, schema: JsonObject): string[] {
  const { minLength, maxLength, minItems, maxItems, minProperties, maxProperties } = schema;
  if ((minLength ?? maxLength ?? minItems ?? maxItems ?? minProperties ?? maxProperties) === undefined) return [];
  if (typeof value === "string") return checkSize([...value].length, minLength, maxLength, "character");
  if (Array.isArray(value)) return checkSize(value.length, minItems, maxItems, "item");
  return isObject(value) ? checkSize(Object.keys(value).length, minProperties, maxProperties, "key") : [];
}

function checkSize(size: number, min: Json | undefined, max: Json | undefined, noun: string): string[] {
  const problems: string[] = [];
  if (typeof min === "number" && size < min) problems.push(`must have at least ${formatCount(min, noun)}`);
  if (typeof max === "number" && size > max) problems.push(`must have at most ${formatCount(max, noun)}`);
  return problems;
}

/** Returns a fault for each list entry that has the identity of an earlier one. An undefined identity is skipped. */
export function findDuplicateFaults(identities: readonly unknown[], at: PathSegment[], problem: string): Fault[] {
  const seen = new Set<unknown>();
  return identities.flatMap((identity, index): Fault[] => {
    const repeats = identity !== undefined && seen.has(identity);
    seen.add(identity);
    return repeats ? [{ at: [...at, index], kind: "duplicate", problem }] : [];
  });
}

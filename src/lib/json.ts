import { formatUnicodeEscape } from "./text.ts";

/** A parsed YAML or JSON value. Whole numbers past 2^53 are bigints, because Kubernetes keeps them exact. */
export type Json = null | boolean | number | bigint | string | Json[] | JsonObject;

export interface JsonObject {
  [key: string]: Json;
}

/** One step into a value: a map's key, a list's index, or the list entry whose `key` field is `value`. */
export type PathSegment = string | number | { key: string; value: string };

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The value at a path, or undefined. The getters below also check its type. */
export function getValue(root: Json | undefined, ...steps: readonly PathSegment[]): Json | undefined {
  let value = root;
  for (const step of steps) {
    if (typeof step === "string") value = isObject(value) && Object.hasOwn(value, step) ? value[step] : undefined;
    else if (!Array.isArray(value)) return undefined;
    else if (typeof step === "number") value = value[step];
    else value = value.find((entry) => isObject(entry) && String(entry[step.key]) === step.value);
  }
  return value;
}

export function getString(root: Json | undefined, ...steps: readonly PathSegment[]): string | undefined {
  const value = getValue(root, ...steps);
  return typeof value === "string" ? value : undefined;
}

export function getList(root: Json | undefined, ...steps: readonly PathSegment[]): Json[] {
  const value = getValue(root, ...steps);
  return Array.isArray(value) ? value : [];
}

export function getObject(root: Json | undefined, ...steps: readonly PathSegment[]): JsonObject {
  const value = getValue(root, ...steps);
  return isObject(value) ? value : {};
}

/** Maps merge at every depth; anything else is replaced. */
export function mergeDeep(base: JsonObject, override: JsonObject): JsonObject {
  const merged = Object.entries(override).map(([key, value]) => {
    const old = getValue(base, key);
    return [key, isObject(old) && isObject(value) ? mergeDeep(old, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** `JSON.stringify` that also takes bigints, which it writes as strings of digits. */
export function formatJson(value: unknown, indent?: number): string {
  try {
    // Several times as fast with no replacer, and bigints are rare.
    return JSON.stringify(value, undefined, indent);
  } catch {
    return JSON.stringify(value, (_key, item) => (typeof item === "bigint" ? item.toString() : item), indent);
  }
}

/** For example `spec.containers[name=app].ports[0]` or `metadata.labels["helm.sh/chart"]`. */
export function formatPath(steps: readonly PathSegment[]): string {
  return steps
    .map((step, index) => {
      if (typeof step === "number") return `[${step}]`;
      if (typeof step !== "string") return `[${step.key}=${step.value}]`;
      if (!/^[\w$-]+$/.test(step)) return `[${JSON.stringify(step)}]`;
      return index === 0 ? step : `.${step}`;
    })
    .join("");
}

/** Reads what `formatPath` writes. Undefined for a text that is no such path. */
export function parsePath(text: string): PathSegment[] | undefined {
  const steps = [...text.matchAll(/\[(\d+)\]|\["([^"]*)"\]|\[([^=\]]+)=([^\]]*)\]|\.?([^.[\]]+)/gy)];
  if (steps.map(([step]) => step).join("") !== text) return undefined;
  return steps.map(([, index, quoted, key, value = "", plain = ""]) => {
    if (index !== undefined) return Number(index);
    return key === undefined ? (quoted ?? plain) : { key: key.trim(), value: value.trim() };
  });
}

export function isSamePath(a: readonly PathSegment[], b: readonly PathSegment[]): boolean {
  return formatJson(a) === formatJson(b);
}

export function startsWithPath(path: readonly PathSegment[], prefix: readonly PathSegment[]): boolean {
  return isSamePath(path.slice(0, prefix.length), prefix);
}

/** The same path, with each named list entry given by its position in `root`, or by -1 if it is not there. */
export function resolveIndexes(root: Json | undefined, at: readonly PathSegment[]): (string | number)[] {
  return at.map((step, depth) => {
    if (typeof step !== "object") return step;
    return getList(root, ...at.slice(0, depth)).findIndex((entry) => String(getValue(entry, step.key)) === step.value);
  });
}

/** Every value that is no map. A list is one value, because Helm replaces it whole. */
export function listLeaves(value: Json | undefined, at: string[] = []): { at: string[]; value: Json }[] {
  if (isObject(value)) return Object.entries(value).flatMap(([key, item]) => listLeaves(item, [...at, key]));
  return at.length > 0 && value !== undefined ? [{ at, value }] : [];
}

export function isSameValue(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b))
    return a.length === b.length && a.every((item, i) => isSameValue(item, b[i]));
  if (!isObject(a) || !isObject(b)) return false;
  const keys = Object.keys(a);
  return (
    keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && isSameValue(a[key], b[key]))
  );
}

/** Equal for equal values, whatever the order of their keys. */
export function formatCanonical(value: Json | undefined): string {
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.map(formatCanonical).join(",")}]`;
  if (!isObject(value)) return typeof value === "bigint" ? String(value) : (formatJson(value) ?? "");
  const entries = Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}:${formatCanonical(value[key])}`);
  return `{${entries.join(",")}}`;
}

/** The keys of an RFC 6901 pointer, such as `/spec/replicas`. */
export function parseJsonPointer(pointer: string): string[] {
  return pointer
    .split("/")
    .slice(1)
    .map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
}

/** Go's JSON encoder writes these characters as six-byte escapes. */
export function escapeJsonLikeGo(json: string): string {
  return json.replace(/[<>&\u2028\u2029]/g, formatUnicodeEscape);
}

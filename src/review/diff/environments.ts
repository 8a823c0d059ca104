import { groupBy, unique } from "../../lib/collections.ts";
import { isObject, isSameValue, type Json } from "../../lib/json.ts";
import { escapeRegExp } from "../../lib/text.ts";
import type { Resource } from "../../model/resource.ts";
import { type ObjectChange, omitNamespace } from "./compare.ts";
import { type Difference, diffFields } from "./fields.ts";
import { GENERATED_SUFFIX } from "./generated-names.ts";

/** What one environment renders of a service. */
export interface EnvironmentObjects {
  resources: readonly Resource[];
  /** The words that are its own, such as its name and its namespace. Two environments list them in the same order. */
  names: readonly string[];
}

/** How the objects of `to` differ from those of `from`, apart from what follows from their names. */
export function compareEnvironments(from: EnvironmentObjects, to: EnvironmentObjects): ObjectChange[] {
  const [old, current] = [indexByNeutralName(from, to), indexByNeutralName(to, from)];
  return unique([...old.keys(), ...current.keys()]).flatMap((key): ObjectChange[] => {
    const [before, after] = [old.get(key)?.[0], current.get(key)?.[0]];
    const resource = after ?? before;
    if (!resource) return [];
    if (!before || !after) return [{ action: after ? "added" : "removed", resource, before, after, fields: [] }];
    const differences = diffFields(
      hideNames(omitNamespace(before.body), from, to),
      hideNames(omitNamespace(after.body), to, from),
    );
    const fields = differences
      .map(
        ({ at, before: was, after: is }): Difference => ({
          at: restoreNames(at as Json, to) as Difference["at"],
          before: was === undefined ? was : restoreNames(was, from),
          after: is === undefined ? is : restoreNames(is, to),
        }),
      )
      // `production` is the name of one environment, and may be the value of a setting in both.
      .filter((field) => !isSameValue(field.before, field.after));
    return fields.length > 0 ? [{ action: "changed", resource, before, after, fields }] : [];
  });
}

function indexByNeutralName(own: EnvironmentObjects, other: EnvironmentObjects): Map<string, Resource[]> {
  return groupBy(own.resources, ({ kind, name }) => `${kind} ${hideNames(name, own, other)}`);
}

/** Puts a marker in place of each of the environment's own words. A longer word goes first, since it may hold a shorter one. */
function hideNames(value: Json, { names }: EnvironmentObjects, other: EnvironmentObjects): Json {
  const own = [...names.entries()]
    .filter(([index, name]) => name && other.names[index] && name !== other.names[index])
    .sort(([, a], [, b]) => b.length - a.length)
    .map(([index, name]) => ({
      pattern: new RegExp(`(?<![a-z0-9])${escapeRegExp(name)}(?![a-z0-9])`, "g"),
      index,
    }));
  return mapStrings(value, (text) =>
    own.reduce(
      (current, { pattern, index }) => current.replace(pattern, `\0${index}\0`),
      text.replace(GENERATED_SUFFIX, ""),
    ),
  );
}

function restoreNames(value: Json, { names }: EnvironmentObjects): Json {
  return mapStrings(value, (text) =>
    text
      .split("\0")
      .map((part, position) => (position % 2 === 1 ? (names[Number(part)] ?? "") : part))
      .join(""),
  );
}

function mapStrings(value: Json, map: (text: string) => string): Json {
  if (typeof value === "string") return map(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, map));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mapStrings(item, map)]));
}

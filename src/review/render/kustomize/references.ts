import { getObject, getValue, isObject, type Json, type PathSegment } from "../../../lib/json.ts";

/** A path or address that a kustomization names. */
export interface Reference {
  path: string;
  at: PathSegment[];
  /** `plugin`: the configuration of a built-in generator or transformer, which may name more files. */
  role: "resource" | "plugin" | "data";
}

/** The fields that name a file or folder, each as the keys that lead to it. */
const ROUTES: readonly [role: Reference["role"], first: string, ...rest: string[]][] = [
  ["resource", "resources"],
  ["resource", "bases"],
  ["resource", "components"],
  ["plugin", "generators"],
  ["plugin", "transformers"],
  ["plugin", "validators"],
  ["data", "crds"],
  ["data", "configurations"],
  ["data", "patchesStrategicMerge"],
  ["data", "patches", "path"],
  ["data", "patchesJson6902", "path"],
  ["data", "replacements", "path"],
  ["data", "openapi", "path"],
  ["data", "helmCharts", "valuesFile"],
  ["data", "helmCharts", "additionalValuesFiles"],
  ["data", "configMapGenerator", "envs"],
  ["data", "configMapGenerator", "env"],
  ["data", "secretGenerator", "envs"],
  ["data", "secretGenerator", "env"],
  ["data", "configMapGenerator", "files"],
  ["data", "secretGenerator", "files"],
];
const PLUGIN_PATH_KEY = /^(paths?|files|envs?|(target)?filepath)$/;

/** Kustomize matches keys in any case, and by Unicode's rules, to which `ſ` is an `s`. */
function foldCase(key: string): string {
  return key.toUpperCase().toLowerCase();
}

/** Finds a field as Kustomize does: in any letter case, and with the last duplicate winning. */
export function findKustomizeField(map: Json | undefined, name: string): { key: string; value: Json } | undefined {
  const key = listMatchingKeys(map, name).at(-1);
  const value = key === undefined ? null : getValue(map, key);
  return key === undefined || value === undefined || value === null ? undefined : { key, value };
}

/** In lower case. */
export function listFieldNames(map: Json | undefined): Set<string> {
  return new Set(Object.keys(getObject(map)).map(foldCase));
}

function listMatchingKeys(map: Json | undefined, name: string): string[] {
  const wanted = name.toLowerCase();
  // Folding is slow, and never makes a key shorter.
  return isObject(map) ? Object.keys(map).filter((key) => key.length <= name.length && foldCase(key) === wanted) : [];
}

/**
 * Every file or folder that a kustomization names. Inline documents are included; their line breaks set them apart.
 */
export function findReferences(kustomization: Json | undefined): Reference[] {
  const present = listFieldNames(kustomization);
  return ROUTES.filter(([, first]) => present.has(first.toLowerCase())).flatMap(([role, ...route]) =>
    findTexts(kustomization, route, []).map(({ text, at }) => ({
      path: route.at(-1) === "files" ? stripKey(text) : text,
      at,
      role,
    })),
  );
}

/** Texts in a plugin's configuration that may be paths. */
export function findPluginPaths(value: Json, isPathField = false): string[] {
  if (typeof value === "string") return isPathField ? [value, stripKey(value)] : [];
  if (Array.isArray(value)) return value.flatMap((item) => findPluginPaths(item, isPathField));
  if (!isObject(value)) return [];
  return Object.entries(value).flatMap(([key, item]) => findPluginPaths(item, PLUGIN_PATH_KEY.test(foldCase(key))));
}

/** A generator's file may be written `key=path`. */
function stripKey(entry: string): string {
  return entry.slice(entry.indexOf("=") + 1);
}

function findTexts(
  value: Json | undefined,
  route: readonly string[],
  at: PathSegment[],
): { text: string; at: PathSegment[] }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => findTexts(item, route, [...at, index]));
  const [name, ...rest] = route;
  if (name === undefined) return value === null || typeof value === "object" ? [] : [{ text: String(value), at }];
  return listMatchingKeys(value, name).flatMap((key) => findTexts(getValue(value, key), rest, [...at, key]));
}

import { getOrCreate } from "../../../../lib/collections.ts";
import { getString, getValue, isObject, isSameValue, type Json, type JsonObject } from "../../../../lib/json.ts";
import type { FileContext } from "../../deployer.ts";
import { type IgnoreDifference, ignoreDifference } from "../schema.ts";
import { parseIfValid } from "./extract.ts";
import { findAllSettings, type InstanceSettings } from "./find.ts";

const IGNORE_PREFIX = "resource.customizations.ignoreDifferences.";

/** The flags of `kustomize build` that leadline follows. Those that run code are never passed on. */
export interface BuildOptions {
  liftsLoadRestriction: boolean;
  /** The file that leaves out `--enable-helm`. Undefined if Helm is enabled, or may be. */
  helmDisabledIn: string | undefined;
}

/** The settings of the Argo CD that manages an Application. */
export interface ArgoSettings {
  /** `version` is the Application's `kustomize.version`, which has options of its own. */
  getBuildOptions(version: string | undefined): BuildOptions;
  ignoreDifferences: IgnoreDifference[];
  plugins: (InstanceSettings["plugins"][number] & { path: string })[];
}

/**
 * The settings for an Application in that namespace. Git may hold several instances. A build is then allowed if any of
 * them allows it, and a field is ignored only if all of them ignore it.
 */
export function findArgoSettings(namespace: string | undefined, context: FileContext): Promise<ArgoSettings> {
  return getOrCreate(context.once(createSettingsCache), namespace, async () =>
    combineSettings(await context.once(findAllSettings), namespace),
  );
}

function createSettingsCache(): Map<string | undefined, Promise<ArgoSettings>> {
  return new Map();
}

function combineSettings(all: readonly InstanceSettings[], namespace: string | undefined): ArgoSettings {
  const isElsewhere = (place: InstanceSettings): boolean =>
    Boolean(place.namespace && namespace && place.namespace !== namespace);
  // An Application may live outside its instance's namespace, so the others count where none is in its own.
  const hasOwn = all.some((place) => place.data && !place.isGuess && !isElsewhere(place));
  const places = hasOwn ? all.filter((place) => !isElsewhere(place)) : all;
  return {
    getBuildOptions(version) {
      const key = version ? `kustomize.buildOptions.${version}` : "kustomize.buildOptions";
      const flags = places.map(({ data }) => getString(data, key) ?? "").join(" ");
      const source = places.find(({ data }) => data?.[key]) ?? places.find(({ data }) => data);
      const isCertain = hasOwn && !version && !flags.includes("{{") && !places.some(({ isGuess }) => isGuess);
      return parseBuildOptions(flags, isCertain ? source?.path : undefined);
    },
    ignoreDifferences: hasOwn ? listAgreedIgnores(places) : [],
    plugins: places.flatMap(({ path, plugins }) => plugins.map((plugin) => ({ ...plugin, path }))),
  };
}

/** `path` is the file that holds the flags, if they are known to be all of them. */
export function parseBuildOptions(flags: string, path: string | undefined): BuildOptions {
  return {
    liftsLoadRestriction: /--load[-_]restrictor[=\s]+(LoadRestrictionsNone|none)\b/.test(flags),
    helmDisabledIn: /--enable-helm(?!=false)/.test(flags) ? undefined : path,
  };
}

function listAgreedIgnores(places: readonly InstanceSettings[]): IgnoreDifference[] {
  const [first = [], ...others] = places.flatMap(({ data, isGuess }) =>
    data && !isGuess && Object.keys(data).length > 0 ? [listIgnores(data)] : [],
  );
  return first.filter((entry) =>
    others.every((list) => list.some((other) => isSameValue(other as Json, entry as Json))),
  );
}

function listIgnores(data: JsonObject): IgnoreDifference[] {
  const combined = parseIfValid(data["resource.customizations"]);
  const byGroupKind = new Map(
    Object.entries(isObject(combined) ? combined : {}).map(([key, entry]) => [
      key,
      getValue(entry, "ignoreDifferences"),
    ]),
  );
  for (const [key, paths] of Object.entries(data)) {
    if (!key.startsWith(IGNORE_PREFIX)) continue;
    const suffix = key.slice(IGNORE_PREFIX.length);
    byGroupKind.set(suffix === "all" ? "*/*" : suffix.replace("_", "/"), paths);
  }
  return [...byGroupKind].flatMap(([groupKind, text]) => {
    const [kind, group = ""] = groupKind.split("/").reverse();
    const paths = parseIfValid(text);
    return (isObject(paths) && ignoreDifference.safeParse({ ...paths, group, kind }).data) || [];
  });
}

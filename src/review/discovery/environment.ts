import type { Config } from "../../config/schema.ts";
import { unique } from "../../lib/collections.ts";
import { createPathMatcher } from "../../lib/glob.ts";
import { basename, dirname } from "../../lib/paths.ts";
import { getEditablePath } from "../../model/files.ts";
import type { Source, Target } from "../../model/target.ts";

/** Common layouts in which a path holds the environment's name. An earlier pattern wins. */
const NAMED_BY_PATH: readonly RegExp[] = [
  /(?:^|\/)versions\/([^/]+)\.ya?ml$/i,
  /(?:^|\/)values-([^/]+)\.ya?ml$/i,
  /(?:^|\/)envs?\/([^/]+)\//i,
  /(?:^|\/)overlays\/([^/]+)\//i,
  /(?:^|\/)clusters\/([^/]+)\//i,
];

/** `integration` is left out, because it is as often the name of a service. */
const STAGE = /^(dev|development|test|qa|uat|stg|stage|staging|(pre|non)?prod|prd|production)$/i;

/** The environment among a name's words, as in `web-prod` or `prod-web`. `configured` adds to the usual ones. */
export function findStageInName(name: string, configured: readonly string[] = []): string | undefined {
  const dashed = `-${name.toLowerCase().replace(/[._/]/g, "-")}-`.replace(/-(pre|non)-prod-/, "-$1prod-");
  const own = configured.filter((stage) => dashed.includes(`-${stage.toLowerCase().replace(/[._]/g, "-")}-`));
  const words = dashed.split("-").filter(Boolean);
  // `test-runner` is no environment's copy of `runner`.
  const usual = words.findLast((word, index) => STAGE.test(word) && (word !== "test" || index === words.length - 1));
  return own.toSorted((a, b) => b.length - a.length)[0] ?? usual;
}

/** The environment that a values file's name, a folder such as `production/`, or else the target's name suggests. */
function guessEnvironment(
  target: Omit<Target, "environment">,
  paths: readonly string[],
  configured: readonly string[],
): string | undefined {
  if (target.guess === "variant") return undefined;
  const values = target.sources.flatMap((source) => (source.type === "helm" ? source.values : []));
  const inValues = values.map(({ path }) => findStageInName(basename(path).replace(/\.ya?ml$/i, ""), configured));
  const folders = paths.flatMap((path) => dirname(path).split("/").reverse());
  const inFolder = folders.find((folder) => STAGE.test(folder) || configured.includes(folder));
  const inName = target.guess === "defaults" ? undefined : findStageInName(basename(target.name), configured);
  return inValues.findLast(Boolean) ?? inFolder ?? inName;
}

/** Tells a target's environment from the paths that declare or feed it. */
export function createEnvironmentFinder(config: Config): (target: Omit<Target, "environment">) => string | undefined {
  const configured = config.environments.map(({ name, match }) => ({ name, matches: createPathMatcher(match) }));
  const names = config.environments.map(({ name }) => name);
  return (target) => {
    const paths = unique([...target.sources.flatMap(listSourcePaths), getEditablePath(target.declaration?.file)]);
    const matched = configured.find(({ matches }) => paths.some(matches));
    if (matched) return matched.name;
    const named: string[] = [];
    for (const pattern of NAMED_BY_PATH) {
      for (const path of paths) {
        const name = pattern.exec(path)?.[1];
        if (name && configured.length === 0) return name;
        if (name) named.push(name);
      }
    }
    const known = configured.find(({ name }) => named.some((found) => found.toLowerCase() === name.toLowerCase()));
    return known?.name ?? named[0] ?? target.parent?.environment ?? guessEnvironment(target, paths, names);
  };
}

/**
 * The paths that may name a source's environment, the most specific first. Of several values files, that is the last.
 */
function listSourcePaths(source: Source): (string | undefined)[] {
  switch (source.type) {
    case "helm":
      return [
        ...source.values.map((file) => file.path).reverse(),
        "path" in source.chart ? `${source.chart.path}/Chart.yaml`.replace(/^\//, "") : undefined,
      ];
    case "kustomize":
      return [`${source.folder.path}/kustomization.yaml`.replace(/^\//, "")];
    case "directory": {
      // A folder of Applications for several environments belongs to none of them.
      const [first, ...rest] = [...source.files].map(([name, file]) => file.path.slice(0, -name.length));
      return first !== undefined && rest.every((folder) => folder === first) ? [`${first}*`] : [];
    }
    case "computed":
      return [];
    case "unrenderable":
      return source.files.map(getEditablePath).reverse();
  }
}

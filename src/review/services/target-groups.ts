import { type Config, findEnvironmentConfig } from "../../config/schema.ts";
import { groupBy, unique } from "../../lib/collections.ts";
import { createPathMatcher } from "../../lib/glob.ts";
import { basename } from "../../lib/paths.ts";
import { isSameName } from "../../lib/text.ts";
import { getUsualEnvironmentRank, REGION_SUFFIX, stripEnvironment } from "../../model/environment.ts";
import type { Target, TargetOutline } from "../../model/target.ts";

/** Folders that say how a repository is laid out, and not what it deploys. */
const LAYOUT_FOLDER =
  /^(\.|\*|overlays?|envs?|environments?|stages?|clusters?|k8s|kubernetes|kustomize|deploy|manifests|\d+)$/i;

/** The targets that deploy one thing, to whatever environment. */
export interface TargetGroup {
  /** Empty where the targets lie at the top of the repository, and nothing names them. */
  name: string;
  targets: Target[];
}

/** Groups the targets by their names, less the environment. Only what is deployed to a known environment makes a group. */
export function groupTargets(targets: readonly Target[], config: Config): TargetGroup[] {
  const isIgnored = createPathMatcher(config.ignore);
  const deployed = targets.filter(
    (target) =>
      (isDeployed(target) || isEnvironmentChart(target)) &&
      (target.environment || !target.guess) &&
      !isIgnored(target.id),
  );
  return [...groupBy(deployed, (target) => getServiceName(target).toLowerCase()).values()]
    .flatMap((group): TargetGroup[] => {
      const name = getServiceName(group[0]);
      const sameKind = groupBy(group, ({ environment, declaration }) => `${environment} ${declaration?.kind}`);
      const isAmbiguous = [...sameKind.values()].some((same) => unique(same.map(getQualifier)).length > 1);
      if (!isAmbiguous) return [{ name, targets: group }];
      return [...groupBy(group, getQualifier)].map(([qualifier, members]) => ({
        name: [qualifier, name].filter(Boolean).join("/"),
        targets: members,
      }));
    })
    .filter((group) => spansEnvironments(group, config));
}

/** A chart in a folder such as `web/prod` is deployed as it stands. */
function isEnvironmentChart({ guess, environment }: Target): boolean {
  return guess === "defaults" && environment !== undefined;
}

/** A chart's bare defaults and its test values are not deployed. */
export function isDeployed({ guess, parent }: Target): boolean {
  if (guess === "variant") return false;
  return parent ? parent.guess !== "variant" : guess !== "defaults";
}

/** A repository of one cluster has nothing to promote, unless that cluster is named like a stage. */
function spansEnvironments({ targets }: TargetGroup, config: Config): boolean {
  const environments = unique(targets.map(({ environment }) => environment));
  if (config.environments.length > 0) return environments.some((name) => findEnvironmentConfig(config, name));
  return environments.length > 1 || environments.some((name) => getUsualEnvironmentRank(name) !== undefined);
}

/** A declaration names its target, and a guessed one is named by its path. `orders/prod` and `orders-prod` both give `orders`. */
export function getServiceName(target: Target): string {
  return listNameParts(target.name, target).at(-1) ?? listFolderParts(target).at(-1) ?? "";
}

/** Whether the target may belong to a service of one of those names. */
export function mayBeInService(target: TargetOutline, names: readonly string[]): boolean {
  const own = listNameParts(target.name, target).at(-1);
  return own === undefined || names.some((name) => isSameName(basename(name), own));
}

/** Tells apart two things of one name: the namespace of a declared target, and the folders above a guessed one. */
function getQualifier(target: Target): string {
  const { declaration, namespace = "", name } = target;
  if (declaration || target.declaredBy) {
    const [qualifier = ""] = listNameParts(namespace, target);
    return qualifier;
  }
  const folders = listFolderParts(target);
  return (folders.at(-1) === listNameParts(name, target).at(-1) ? folders.slice(0, -1) : folders).join("/");
}

function listFolderParts(target: Target): string[] {
  const [source] = target.sources;
  if (source?.type === "kustomize") return listNameParts(source.folder.path, target);
  return source?.type === "helm" && "path" in source.chart ? listNameParts(source.chart.path, target) : [];
}

/** The segments of a name or path that are left once the environment, its region and the layout's own folders are taken out. */
function listNameParts(path: string, { environment = "" }: TargetOutline): string[] {
  return path
    .split("/")
    .map((part) => (environment ? stripEnvironment(part, environment) : part))
    .filter((part) => part && !LAYOUT_FOLDER.test(part) && `-${part}`.replace(REGION_SUFFIX, "") !== "");
}

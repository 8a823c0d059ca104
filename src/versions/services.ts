import { listUpstream } from "../config/environment-graph.ts";
import { matchPlaceholders } from "../config/placeholders.ts";
import { type Config, findEnvironmentConfig } from "../config/schema.ts";
import { filterAsync, getOrCreate, groupBy } from "../lib/collections.ts";
import { createPathMatcher } from "../lib/glob.ts";
import { formatJson } from "../lib/json.ts";
import { basename, dirname, joinPath } from "../lib/paths.ts";
import { isSameName } from "../lib/text.ts";
import { getUsualEnvironmentRank } from "../model/environment.ts";
import type { FileTree, TreeFile } from "../model/files.ts";
import { isSameStage, readFingerprint, type Stage } from "./stage.ts";

/** Something whose version moves from one environment to the next. */
export interface Service {
  /** Unique: where two folders share a name, it is the whole path. */
  name: string;
  /** The folder that it is known by. */
  home: string;
  /** In order of promotion, unless `ordered` is false. */
  stages: Stage[];
  ordered: boolean;
  /** Environments that the service has a file for, and that the settings do not list. */
  unlisted: string[];
  /** The path that an environment's versions file would have. Undefined where the versions live elsewhere. */
  pathFor?: ((environment: string) => string) | undefined;
  /** Other names that a command may call it by. */
  aliases?: string[];
}

/** A stage whose place in the order is not worked out yet. */
export type LooseStage = Omit<Stage, "previous" | "keys">;

interface Found extends LooseStage {
  /** What the service is known by, with the folders above it. */
  home: string;
  pathFor: Service["pathFor"];
}

/** `repository` names a service whose versions lie at the top. */
export function findServices(tree: FileTree, config: Config, repository: string): readonly Service[] {
  const key = formatJson(["services", repository, config.ignore, config.promotion, config.environments]);
  const found = getOrCreate(tree.derivedFromPaths ?? new Map(), key, () => searchFiles(tree, config, repository));
  // They may have been found in another tree, whose files have other contents.
  const isCurrent = ({ path, file }: Stage): boolean => !file || file === tree.getFile(path);
  return (found as Service[]).map((service) =>
    service.stages.every(isCurrent)
      ? service
      : {
          ...service,
          stages: service.stages.map((stage) =>
            isCurrent(stage) ? stage : { ...stage, file: tree.getFile(stage.path) },
          ),
        },
  );
}

function searchFiles(tree: FileTree, config: Config, repository: string): Service[] {
  const ignored = createPathMatcher(config.ignore);
  const files = tree.listFiles().filter(({ path }) => !ignored(path));
  const { file: pattern } = config.promotion;
  const found = pattern ? files.flatMap((file) => matchPattern(pattern, file)) : matchUsualLayout(files, config);
  const homes = groupBy(found, ({ home }) => home);
  const names = groupBy(homes.keys(), (home) => (basename(home) || repository).toLowerCase());
  return [...homes].map(([home, stages]) => {
    const short = basename(home) || repository;
    return {
      name: (names.get(short.toLowerCase())?.length ?? 0) > 1 ? home || repository : short,
      home,
      ...orderStages(stages, config),
      pathFor: stages[0].pathFor,
    };
  });
}

function matchUsualLayout(files: readonly TreeFile[], config: Config): Found[] {
  const versions = files
    .filter(({ path }) => path.includes("versions/"))
    .flatMap((file): Found[] => {
      const environment = parseEnvironment(file.path);
      const folder = dirname(file.path);
      return environment && basename(folder) === "versions"
        ? [{ home: dirname(folder), environment, path: file.path, file, pathFor: createPathBuilder(dirname(folder)) }]
        : [];
    });
  const byHome = groupBy(versions, ({ home }) => home);
  const besideVersions = byHome.size === 0 ? [] : files.filter(({ path }) => byHome.has(dirname(path)));
  const awaited = besideVersions.flatMap(({ path }): Found[] => {
    const environment = parseEnvironment(path) ?? "";
    const lacking = byHome.get(dirname(path))?.every((stage) => !isSameName(stage.environment, environment));
    return lacking && getRank(environment, config) !== undefined ? [createMissingStage(path, environment)] : [];
  });
  return [...versions, ...awaited];
}

/** A values file such as `apps/orders/prod.yaml` puts its environment in the chain before it has a version. */
function createMissingStage(values: string, environment: string): Found {
  const home = dirname(values);
  return {
    home,
    environment,
    path: joinPath(home, `versions/${basename(values)}`),
    file: undefined,
    pathFor: createPathBuilder(home),
  };
}

function createPathBuilder(home: string): Service["pathFor"] {
  return (environment) => joinPath(home, `versions/${environment}.yaml`);
}

/** A service that has no `versions/` yet: the one folder of that name with values files named after environments. */
export function findUnversionedService(tree: FileTree, config: Config, typed: string): Service | undefined {
  if (config.promotion.file) return undefined;
  const ignored = createPathMatcher(config.ignore);
  const values = tree.listFiles().flatMap(({ path }): Found[] => {
    const [home, environment = ""] = [dirname(path), parseEnvironment(path)];
    const isNamed = [home, basename(home)].some((name) => isSameName(name, typed));
    if (!isNamed || ignored(path) || getRank(environment, config) === undefined) return [];
    return [createMissingStage(path, environment)];
  });
  const [only, another] = groupBy(values, ({ home }) => home).values();
  if (!only || another || basename(only[0].home) === "versions") return undefined;
  return { name: basename(only[0].home), home: only[0].home, ...orderStages(only, config), pathFor: only[0].pathFor };
}

/** The service with a stage for that environment, if the environment has a place in the order. */
export function addStage(service: Service, environment: string, config: Config): Service {
  const isThere = service.stages.some((stage) => isSameName(stage.environment, environment));
  if (isThere || !service.pathFor || !service.ordered || getRank(environment, config) === undefined) return service;
  const name = findEnvironmentConfig(config, environment)?.name ?? environment.toLowerCase();
  const stage = {
    environment: name,
    path: service.pathFor(name),
    file: undefined,
    guessed: config.environments.length === 0,
  };
  return { ...service, ...orderStages([...service.stages, stage], config) };
}

function parseEnvironment(path: string): string | undefined {
  return /^(.+)\.ya?ml$/i.exec(basename(path))?.[1];
}

/** The pattern may start at any depth. */
function matchPattern(pattern: string, file: TreeFile): Found[] {
  const segments = file.path.split("/");
  const start = segments.length - pattern.split("/").length;
  const match = start < 0 ? undefined : matchPlaceholders(pattern, segments.slice(start).join("/"));
  if (!match?.env) return [];
  const home = [...segments.slice(0, start), ...(match.service ? [match.service] : [])].join("/");
  const pathFor = (environment: string): string =>
    joinPath(
      segments.slice(0, start).join("/"),
      pattern.replace(/\{(env|service)\}/g, (_text, name) => (name === "env" ? environment : (match.service ?? ""))),
    );
  return [{ home, environment: match.env, path: file.path, file, pathFor }];
}

function getRank(environment: string, { environments }: Config): number | undefined {
  if (environments.length === 0) return getUsualEnvironmentRank(environment);
  const rank = environments.findIndex(({ name }) => isSameName(name, environment));
  return rank < 0 ? undefined : rank;
}

/** Once environments are configured, files of other names are outside the chain. */
export function orderStages(
  found: readonly LooseStage[],
  config: Config,
): Pick<Service, "stages" | "ordered" | "unlisted"> {
  // Keys added after a spread give each object a shape of its own in V8, which is slow with thousands of stages.
  const createStage = (stage: LooseStage, previous?: string): Stage =>
    Object.assign({}, stage, { previous, keys: stage.pinned ? ("all" as const) : config.promotion.keys });
  const ranked = found.filter(({ environment }) => getRank(environment, config) !== undefined);
  if (config.environments.length === 0 && ranked.length < found.length)
    return { stages: found.map((stage) => createStage(stage)), ordered: false, unlisted: [] };
  const rank = ({ environment }: LooseStage): number => getRank(environment, config) ?? 0;
  const unlisted = found.filter((stage) => !ranked.includes(stage)).map(({ environment }) => environment);
  ranked.sort((a, b) => rank(a) - rank(b));
  const findPrevious = ({ environment }: LooseStage, index: number): string | undefined =>
    config.environments.length === 0
      ? ranked[index - 1]?.environment
      : listUpstream(config.environments, environment).find((name) =>
          ranked.some((stage) => isSameName(stage.environment, name)),
        );
  return {
    stages: ranked.map((stage, index) => createStage(stage, findPrevious(stage, index))),
    ordered: true,
    unlisted,
  };
}

export function findStage(service: Service | undefined, environment: string | undefined): Stage | undefined {
  return service?.stages.find((stage) => isSameName(stage.environment, environment));
}

/** The stages of a service that are not as they were in `old`. A pin shares its file with other settings, so there only the versions count. */
export function findEditedStages(service: Service, old: Service | undefined): Promise<Stage[]> {
  return filterAsync(service === old ? [] : service.stages, async (stage) => {
    const before = findStage(old, stage.environment);
    if (isSameStage(stage, before)) return false;
    return !stage.pinned || (await readFingerprint(stage)) !== (await readFingerprint(before));
  });
}

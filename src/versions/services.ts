import { matchPlaceholders } from "../config/placeholders.ts";
import type { Config } from "../config/schema.ts";
import { pathMatcher } from "../deployers/environment.ts";
import { groupBy } from "../model/collections.ts";
import { usualRank } from "../model/environment.ts";
import { UserError } from "../model/errors.ts";
import type { FileTree, TreeFile } from "../model/files.ts";
import { code, listed, nearest } from "../model/words.ts";
import { folderOf, inFolder, nameOf } from "../system/paths.ts";

/** Something whose version moves from one environment to the next. */
export interface Service {
  /** Unique: where two folders share a name, it is the whole path. */
  name: string;
  /** In order of promotion, unless `ordered` is false. */
  stages: Stage[];
  ordered: boolean;
}

export interface Stage {
  environment: string;
  path: string;
  /** Undefined where the environment has values beside `versions/`, but no version yet. */
  file: TreeFile | undefined;
}

interface Found extends Stage {
  /** What the service is known by, with the folders above it. */
  home: string;
}

/** `repository` names a service whose versions lie at the top. */
export function findServices(tree: FileTree, config: Config, repository: string): Service[] {
  const ignored = pathMatcher(config.ignore);
  const files = tree.files().filter(({ path }) => !ignored(path));
  const { file: pattern } = config.promotion;
  const found = pattern ? files.flatMap((file) => matchPattern(pattern, file)) : matchUsualLayout(files, config);
  const homes = groupBy(found, ({ home }) => home);
  const names = groupBy(homes.keys(), (home) => (nameOf(home) || repository).toLowerCase());
  return [...homes].map(([home, stages]) => {
    const short = nameOf(home) || repository;
    return {
      name: (names.get(short.toLowerCase())?.length ?? 0) > 1 ? home || repository : short,
      ...inOrder(stages, config),
    };
  });
}

function matchUsualLayout(files: readonly TreeFile[], config: Config): Found[] {
  const environmentOf = (path: string): string | undefined => /^(.+)\.ya?ml$/i.exec(nameOf(path))?.[1];
  const versions = files.flatMap((file): Found[] => {
    const environment = environmentOf(file.path);
    const folder = folderOf(file.path);
    return environment && nameOf(folder) === "versions"
      ? [{ home: folderOf(folder), environment, path: file.path, file }]
      : [];
  });
  const byHome = groupBy(versions, ({ home }) => home);
  const awaited = files.flatMap(({ path }): Found[] => {
    const [home, environment = ""] = [folderOf(path), environmentOf(path)];
    const lacking = byHome.get(home)?.every((stage) => stage.environment.toLowerCase() !== environment.toLowerCase());
    if (!lacking || rankOf(environment, config) === undefined) return [];
    return [{ home, environment, path: inFolder(home, `versions/${nameOf(path)}`), file: undefined }];
  });
  return [...versions, ...awaited];
}

/** The pattern may start at any depth. */
function matchPattern(pattern: string, file: TreeFile): Found[] {
  const segments = file.path.split("/");
  const start = segments.length - pattern.split("/").length;
  const match = start < 0 ? undefined : matchPlaceholders(pattern, segments.slice(start).join("/"));
  if (!match?.env) return [];
  const home = [...segments.slice(0, start), ...(match.service ? [match.service] : [])].join("/");
  return [{ home, environment: match.env, path: file.path, file }];
}

function rankOf(environment: string, { environments }: Config): number | undefined {
  if (environments.length === 0) return usualRank(environment);
  const rank = environments.findIndex(({ name }) => name.toLowerCase() === environment.toLowerCase());
  return rank < 0 ? undefined : rank;
}

/** Once environments are configured, files of other names are outside the chain. */
function inOrder(found: readonly Stage[], config: Config): Pick<Service, "stages" | "ordered"> {
  const ranked = found.filter(({ environment }) => rankOf(environment, config) !== undefined);
  if (config.environments.length === 0 && ranked.length < found.length) return { stages: [...found], ordered: false };
  const rank = ({ environment }: Stage): number => rankOf(environment, config) ?? 0;
  return { stages: ranked.sort((a, b) => rank(a) - rank(b)), ordered: true };
}

/** Throws a `UserError` that lists the choices. */
export function serviceNamed(services: readonly Service[], typed: string): Service {
  const exact =
    services.find(({ name }) => name === typed) ??
    services.find(({ name }) => name.toLowerCase() === typed.toLowerCase());
  if (exact) return exact;
  const names = services.map(({ name }) => name);
  const twins = names.filter((name) => nameOf(name).toLowerCase() === typed.toLowerCase());
  if (twins.length > 0)
    throw new UserError(`${code(typed)} could be ${listed(twins.map(code), 5)}. Give the whole path.`);
  const meant = nearest(typed, names);
  const known =
    names.length > 0
      ? `The services are ${listed(names.map(code), 10)}.`
      : "No `versions/<ENV>.yaml` is on the default branch.";
  throw new UserError(`There is no service ${code(typed)}. ${meant ? `Did you mean ${code(meant)}?` : known}`);
}

import { unique } from "../../lib/collections.ts";
import { UserError } from "../../lib/errors.ts";
import { basename } from "../../lib/paths.ts";
import { code, findNearest, formatList, isSameName, shorten } from "../../lib/text.ts";
import { USUAL_ENVIRONMENTS } from "../../model/environment.ts";
import { isGlob } from "../../review/services/find-services.ts";
import { findUnversionedService, type Service } from "../../versions/services.ts";
import { looksLikeVersion } from "../../versions/version-keys.ts";
import type { ServiceCatalog } from "../catalog.ts";
import type { Inspector } from "../inspector.ts";

/** The services, environment and version that a command names. */
export interface Selection {
  services: string[];
  environment: string;
  /** A version, or `key=value` pairs. Empty to copy the previous environment's values. */
  version: string[];
}

/** Writes out a whole command from its words, for "did you mean". */
export type CommandFormatter = (words: readonly string[]) => string;

/** Reads `[service…] <env> [version]`. Throws a `UserError` that has the nearest right command. */
export function parseSelection(
  typed: readonly string[],
  catalog: ServiceCatalog,
  formatSuggestion: CommandFormatter,
): Selection {
  const words = typed.filter(
    (word, index) => !(/^(to|in|and)$/i.test(word) && index < typed.length - 1 && !findService(word, catalog)),
  );
  const known = listEnvironments(catalog);
  const isEnvironment = (word: string | undefined): boolean =>
    [...known, ...USUAL_ENVIRONMENTS].some((name) => isSameName(name, word));
  const end = words.findLastIndex((word) => !word.includes("="));
  const places = end === words.length - 1 ? [end, end - 1] : [end];
  const at = places.find((place) => isEnvironment(words[place]));
  if (at === undefined) {
    for (const place of places.filter((index) => index >= 0 && !findService(words[index] ?? "", catalog))) {
      const meant = findNearest(words[place] ?? "", known);
      const services = catalog.services.map(({ name }) => name);
      const corrected = words.map((word, index) => (index < place && findNearest(word, services)) || word);
      if (meant)
        throw new UserError(
          `There is no environment ${code(words[place] ?? "")}. Did you mean ${formatSuggestion(corrected.with(place, meant))}?`,
        );
    }
    throw new UserError(
      `Name an environment${formatChoices(known)}, as in ${formatSuggestion([words[0] ?? "orders", known[1] ?? "staging"])}.`,
    );
  }
  const [named, environment = "", version] = [words.slice(0, at), words[at], words.slice(at + 1)];
  if (version.some((word) => findService(word, catalog)))
    throw new UserError(
      `The service comes first. Did you mean ${formatSuggestion([...named, ...version, environment])}?`,
    );
  const [only = ""] = version;
  const near = /[\d=]/.test(only)
    ? undefined
    : findNearest(only, [...known, ...catalog.services.map(({ name }) => name)]);
  if (only && near)
    throw new UserError(
      `${code(only)} would be taken for a version, but looks like ${code(near)}. If it is one, name its key, as in ${code(`image.tag=${only}`)}.`,
    );
  const last = named.at(-1) ?? "";
  if (version.length === 0 && /^v?\d/.test(last) && !findService(last, catalog))
    throw new UserError(
      `The version comes last. Did you mean ${formatSuggestion([...named.slice(0, -1), environment, last])}?`,
    );
  const services = named.map((word, index) =>
    isGlob(word) ? word : resolveService(word, catalog, (meant) => formatSuggestion(words.with(index, meant))).name,
  );
  return { services: unique(services), environment, version };
}

/** Takes a rollback's reason off its words: what follows the environment, unless that names a version or more to roll back. */
export function splitReason(
  typed: readonly string[],
  catalog: ServiceCatalog,
): { words: string[]; reason: string | undefined } {
  const isEnvironment = (word: string): boolean => namesEnvironment(word, catalog);
  const end = typed.findIndex(isEnvironment) + 1;
  const head = typed.slice(0, end).map((word) => word.replace(/[:.]$/, ""));
  const rest = typed.slice(end);
  const significant = rest.filter((word) => !/^(back|to|and|in|version|please)$/i.test(word));
  const [first = ""] = significant;
  const namesVersion =
    looksLikeVersion(first) && (significant.length === 1 || first !== rest[0] || /\d\.\d/.test(first));
  if (end > 0 && namesVersion) return { words: [...head, first], reason: undefined };
  const namesMore =
    significant.length > 0 && significant.every((word) => isEnvironment(word) || findService(word, catalog));
  if (end === 0 || namesMore) return { words: [...typed], reason: undefined };
  return { words: head, reason: shorten(rest.join(" ").replace(/^(because|since|as) /i, ""), 500) || undefined };
}

/** The environments and groups that the settings or some service has. */
export function listEnvironments({ config, services }: ServiceCatalog): string[] {
  const longestFirst = services.toSorted((a, b) => b.stages.length - a.stages.length);
  const found = longestFirst.flatMap(({ stages }) => stages.map(({ environment }) => environment));
  return unique([...config.environments.flatMap(({ name, group }) => [name, group]), ...found]);
}

/** As the repository spells it. Throws a `UserError` that has the nearest right command. */
export async function resolveEnvironment(
  typed: string,
  catalog: ServiceCatalog,
  { findDeployments }: Pick<Inspector, "findDeployments">,
  formatSuggestion: (meant: string) => string,
): Promise<string> {
  const listed = listEnvironments(catalog);
  const needsTargets = catalog.config.environments.length === 0 && !listed.some((name) => isSameName(name, typed));
  const known = unique([
    ...listed,
    ...(needsTargets ? await findDeployments(catalog) : []).map(({ environment }) => environment),
  ]);
  const exact = known.find((name) => isSameName(name, typed));
  if (exact) return exact;
  const meant = findNearest(typed, known) ?? known.find((name) => typed.toLowerCase().startsWith(name.toLowerCase()));
  throw new UserError(
    `There is no environment ${code(typed)}. ${meant ? `Did you mean ${formatSuggestion(meant)}?` : `Name one${formatChoices(known)}.`}`,
  );
}

function formatChoices(names: readonly string[]): string {
  return names.length > 0 ? ` (there are ${formatList(names.map(code), 8)})` : "";
}

function findService(typed: string, { services }: ServiceCatalog): Service | undefined {
  return (
    services.find(({ name }) => name === typed) ??
    services.find(({ name, aliases = [] }) => [name, ...aliases].some((candidate) => isSameName(candidate, typed)))
  );
}

/** No service or image has such a name, and a search for it would read every service. */
const DOTTED_VERSION = /^v?\d+(\.\d+)+([-+]|$)/;

/** The catalog with the services of those names, and all that a glob covers. The targets are searched only if it lacks one. */
export async function searchForNames(catalog: ServiceCatalog, names: readonly string[]): Promise<ServiceCatalog> {
  const lacking = names.filter((name) => !findService(name, catalog) && !DOTTED_VERSION.test(name));
  return lacking.length > 0 ? catalog.search({ names: lacking }) : catalog;
}

/** The catalog with the services that a command's words may name: those before the first environment. */
export function searchForWords(catalog: ServiceCatalog, words: readonly string[]): Promise<ServiceCatalog> {
  const end = words.findIndex((word) => namesEnvironment(word, catalog));
  const names = words.slice(0, end < 0 ? undefined : end).filter((word) => !/^(to|in|and)$|=|^v?\d+\./i.test(word));
  return searchForNames(catalog, names);
}

export function namesEnvironment(word: string, catalog: ServiceCatalog): boolean {
  const bare = word.replace(/[:.]$/, "");
  return (
    [...listEnvironments(catalog), ...USUAL_ENVIRONMENTS].some((name) => isSameName(name, bare)) &&
    !findService(word, catalog)
  );
}

/** Throws a `UserError` that has the nearest right name, or the choices. */
export function resolveService(
  typed: string,
  catalog: ServiceCatalog,
  formatSuggestion: (meant: string) => string = code,
): Service {
  const names = unique([...catalog.services.map(({ name }) => name), ...catalog.otherNames]);
  const twins = names.filter((name) => name.includes("/") && isSameName(basename(name), typed));
  const found =
    findService(typed, catalog) ??
    (twins.length === 0 ? findUnversionedService(catalog.tree, catalog.config, typed) : undefined);
  if (found) return found;
  if (twins.length > 0)
    throw new UserError(`${code(typed)} could be ${formatList(twins.map(code), 5)}. Give the whole path.`);
  if (names.some((name) => isSameName(name, typed))) {
    throw new UserError(
      `No version of ${code(typed)} was found in git. A branch, a range and \`latest\` are none; pin an image's tag or a chart's version first.`,
    );
  }
  const meant = findNearest(typed, names);
  const known =
    names.length > 0
      ? `${names.length > 1 ? "The services are" : "The only one is"} ${formatList(names.map(code), 10)}.`
      : describeLackOfServices(catalog);
  throw new UserError(
    `There is no service ${code(typed)}. ${meant ? `Did you mean ${formatSuggestion(meant)}?` : known}`,
  );
}

export function describeLackOfServices({ config }: ServiceCatalog): string {
  const layout = config.promotion.file ?? "<service>/versions/<ENV>.yaml";
  return `No target pins a version for an environment, and there is no ${code(layout)}. \`environments\` in \`.leadline.yaml\` can say which environments there are.`;
}

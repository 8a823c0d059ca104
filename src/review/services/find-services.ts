import picomatch from "picomatch";
import { filterAsync, mapAsync, unique } from "../../lib/collections.ts";
import { basename } from "../../lib/paths.ts";
import { isSameName } from "../../lib/text.ts";
import type { PinnedService } from "../../model/pin.ts";
import type { Target } from "../../model/target.ts";
import { findServices } from "../../versions/services.ts";
import { listPinPaths } from "../../versions/stage.ts";
import type { PinContext } from "./context.ts";
import { findGroupPins, indexValuesReaders, listParentIds } from "./group-pins.ts";
import { listImageNames, type RatedEnvironment, selectImage, selectPins } from "./select-pins.ts";
import { groupTargets, type TargetGroup } from "./target-groups.ts";

/** Two or three renders each. Past this, an overview tells a chart's version keys by their names. */
const MAX_CHARTS_PROBED = 40;

/** Which services are wanted. With no field set, an overview of all. */
export interface ServiceQuery {
  /** The words of a command, which may be names, globs, or the names of images. */
  names?: readonly string[];
  /** The services that may have a version in one of these files. */
  paths?: readonly string[];
  /** The services that these targets deploy. */
  targetIds?: readonly string[];
  /** Tells version keys by their names, however few the charts are. */
  guessesKeys?: boolean;
}

export interface FoundServices {
  services: PinnedService[];
  /** The names of all services that might have been found. */
  allNames: string[];
  /** Some charts were not rendered, for lack of time. */
  isGuessed: boolean;
}

/** The services of one group of targets. */
export interface GroupServices {
  name: string;
  targetIds: string[];
  /** The targets that declare those, at any depth. */
  parentIds: string[];
  /** Its version keys come from the render of a download, which can fail one time and not the next. */
  isVolatile: boolean;
  services: PinnedService[];
}

export interface FoundGroups extends Omit<FoundServices, "services"> {
  groups: GroupServices[];
}

/** Finds the services that have no versions files, and where their versions live. `repository` names one that lies at the top. */
export async function findPinnedServices(
  query: ServiceQuery,
  repository: string,
  context: PinContext,
): Promise<FoundServices> {
  return joinGroups(await findServicesByGroup(query, repository, context));
}

export function joinGroups({ groups, allNames, isGuessed }: FoundGroups): FoundServices {
  return { services: groups.flatMap(({ services }) => services), allNames, isGuessed };
}

export async function findServicesByGroup(
  query: ServiceQuery,
  repository: string,
  context: PinContext,
): Promise<FoundGroups> {
  const { config, targets } = context;
  const withFiles = findServices(context.revision.tree, config, repository);
  const versionsFiles = new Set(withFiles.flatMap(({ stages }) => stages.map(({ path }) => path)));
  const groups = groupTargets(targets, config).filter(
    (group) =>
      !withFiles.some(({ name }) => isSameName(name, group.name || repository)) &&
      !group.targets.some((target) => namesVersionsFile(target, versionsFiles)),
  );
  const readers = indexValuesReaders(targets);
  const findPins = (group: TargetGroup, probes: boolean): Promise<RatedEnvironment[]> =>
    findGroupPins(group, probes, readers, context);
  const { wanted, images } = await selectGroups(query, groups, repository, findPins);
  const charts = wanted.flatMap((group) => group.targets).filter(hasChart);
  const probes = !query.guessesKeys && (query.names !== undefined || charts.length <= MAX_CHARTS_PROBED);
  const isPinnedElsewhere = ({ environments }: Pick<PinnedService, "environments">): boolean =>
    !environments.some(({ pins }) => listPinPaths(pins).some((path) => versionsFiles.has(path)));
  const found = await mapAsync(wanted, async (group): Promise<GroupServices> => {
    const environments = await findPins(group, probes);
    const [only, another] = listImageNames(environments);
    const name = group.name || (only && !another ? only : repository);
    const whole = selectPins(name, environments, config.promotion.keys);
    const parts = (images.get(group) ?? [])
      .filter((image) => image !== name)
      .map((image) => selectImage(image, environments));
    const probed = probes ? group.targets.filter(hasChart) : [];
    return {
      name: group.name,
      targetIds: group.targets.map(({ id }) => id),
      parentIds: unique(group.targets.flatMap(listParentIds)),
      isVolatile: (await filterAsync(probed, (target) => context.revision.hasUnreadParts(target))).length > 0,
      services: unique([whole, ...parts])
        .filter(isPinnedElsewhere)
        .map((service) => ({ ...service, aliases: service === whole && !group.name ? [repository] : [] })),
    };
  });
  return {
    groups: found,
    allNames: groups.map(({ name }) => name || repository),
    isGuessed: !probes,
  };
}

function hasChart({ sources }: Target): boolean {
  return sources.some(({ type }) => type === "helm");
}

/** A target that names a versions file has its version there, even before the file exists. */
function namesVersionsFile({ sources, application }: Target, known: ReadonlySet<string>): boolean {
  const read = sources.flatMap((source) => (source.type === "helm" ? source.values : []));
  const paths = [...read, ...(application?.valuesEntries ?? [])].map(({ path }) => path ?? "");
  return paths.some((path) => known.has(path) || /(^|\/)versions\/[^/]+\.ya?ml$/i.test(path));
}

/** `images` has the words that name no service, but an image of just one. */
async function selectGroups(
  { names, paths, targetIds }: ServiceQuery,
  groups: readonly TargetGroup[],
  repository: string,
  findPins: (group: TargetGroup, probes: boolean) => Promise<RatedEnvironment[]>,
): Promise<{ wanted: TargetGroup[]; images: Map<TargetGroup, string[]> }> {
  const images = new Map<TargetGroup, string[]>();
  if (targetIds)
    return { wanted: groups.filter(({ targets }) => targets.some(({ id }) => targetIds.includes(id))), images };
  if (!names && !paths) return { wanted: [...groups], images };
  const isCalled = ({ name }: TargetGroup, word: string): boolean =>
    [name || repository, basename(name)].some((candidate) => matchesName(candidate, word));
  const wanted = groups.filter((group) => names?.some((word) => isCalled(group, word)));
  const environments = unique(groups.flatMap(({ targets }) => targets.map(({ environment }) => environment)));
  const unknown = (names ?? []).filter(
    (word) => !wanted.some((group) => isCalled(group, word)) && !environments.some((name) => isSameName(name, word)),
  );
  if (unknown.length === 0 && !paths) return { wanted, images };
  const all = await mapAsync(groups, async (group) => ({ group, environments: await findPins(group, false) }));
  for (const word of unknown) {
    const [only, another] = all.filter((entry) => listImageNames(entry.environments).includes(word));
    if (only && !another) images.set(only.group, [...(images.get(only.group) ?? []), word]);
  }
  const inPaths = all.filter((entry) =>
    entry.environments.some(({ pins }) => listPinPaths(pins).some((path) => paths?.includes(path))),
  );
  return { wanted: unique([...wanted, ...images.keys(), ...inPaths.map(({ group }) => group)]), images };
}

/** Whether a typed word is the name, or a glob that covers it. */
export function matchesName(name: string, word: string): boolean {
  if (!isGlob(word)) return isSameName(name, word);
  return [name, basename(name)].some((candidate) =>
    picomatch.isMatch(candidate, word, { nocase: true, noextglob: true, nobrace: true }),
  );
}

export function isGlob(word: string): boolean {
  return /[*?]/.test(word) && !word.includes("=");
}

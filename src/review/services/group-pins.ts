import { findEnvironmentConfig } from "../../config/schema.ts";
import { flatMapAsync, groupBy, mapAsync, unique } from "../../lib/collections.ts";
import { getValue, isObject, mergeDeep } from "../../lib/json.ts";
import { isSameName } from "../../lib/text.ts";
import { stripEnvironment } from "../../model/environment.ts";
import { getEditablePath } from "../../model/files.ts";
import { type Address, getPinKey } from "../../model/pin.ts";
import type { Target } from "../../model/target.ts";
import { readPart } from "../../versions/pins/parts.ts";
import type { PinContext } from "./context.ts";
import { findImagePins } from "./image-pins.ts";
import {
  type FoundAddress,
  type FoundPin,
  isSet,
  type Layer,
  listEntryLayers,
  narrowLayers,
  openLayers,
} from "./layer.ts";
import { findDeclarationLayers, findNamedFile, listObjects } from "./objects.ts";
import { getOverridesKey, type RatedEnvironment, type RatedPin } from "./select-pins.ts";
import { findKustomizationPins, findSourcePins } from "./source-pins.ts";
import { isDeployed, type TargetGroup } from "./target-groups.ts";
import { findChartFile } from "./values-layers.ts";
import { describeInflatedChart, findValuesPins, type ReleaseValues, readReleaseValues } from "./values-pins.ts";

interface TargetPins {
  target: Target;
  pins: FoundPin[];
  /** The documents that it reads, whether or not they set a version. */
  owners: Set<string>;
}

/** The targets that read each values file, and each file of a chart that may hold a version. */
export type ValuesReaders = ReadonlyMap<string, { target: Target; isChartFile: boolean }[]>;

export function indexValuesReaders(targets: readonly Target[]): ValuesReaders {
  const reads = targets.filter(isDeployed).flatMap((target) =>
    target.sources
      .filter((source) => source.type === "helm")
      .flatMap((source) => {
        const chartFiles = unique(["Chart.yaml", "values.yaml"].map((name) => findChartFile(source, name)));
        return [...chartFiles, ...source.values].map((file) => ({
          target,
          file,
          isChartFile: chartFiles.includes(file),
        }));
      }),
  );
  return groupBy(reads, ({ file }) => getEditablePath(file) ?? "");
}

/** Every pin of a group's targets, by environment. With `probes`, charts are rendered to see which values are versions. */
export async function findGroupPins(
  { targets }: TargetGroup,
  probes: boolean,
  valuesReaders: ValuesReaders,
  context: PinContext,
): Promise<RatedEnvironment[]> {
  const getEnvironment = ({ environment }: Target): string | undefined =>
    context.config.environments.length > 0 ? findEnvironmentConfig(context.config, environment)?.name : environment;
  if (targets.every((target) => getEnvironment(target) === undefined)) return [];
  const releases = await flatMapAsync(targets, (target) =>
    listReleases(target, probes && getEnvironment(target) !== undefined, context),
  );
  const keys = releases.flatMap((release) => release.keys);
  const found = await mapAsync(targets, async (target): Promise<TargetPins> => {
    const own = releases.filter((release) => release.target === target);
    const objects = await listObjects(target, context);
    const kustomizations = await listKustomizations(target, context);
    const pins = [
      ...findImagePins(objects).map((pin) => ({
        ...pin,
        name: stripEnvironment(pin.name, target.environment ?? "\0") || pin.name,
      })),
      ...(await flatMapAsync(own, (release) => findValuesPins(release, keys, context))),
      ...kustomizations.flatMap(findKustomizationPins),
      ...(await findSourcePins(target, context)),
    ];
    const read = [
      ...kustomizations,
      ...own.flatMap(({ layers, chart }) => [...layers, ...chart]),
      ...(await findDeclarationLayers(target, context)),
      ...pins.flatMap(({ addresses }) => addresses),
    ];
    return { target, pins, owners: new Set(read.map(({ owner }) => owner)) };
  });
  const qualified = qualifyNamesakes(found);
  return [...groupBy(qualified, ({ target }) => getEnvironment(target)?.toLowerCase())].flatMap(([key, members]) => {
    const environment = getEnvironment(members[0].target);
    if (key === undefined || environment === undefined) return [];
    const others = qualified.filter((other) => !members.includes(other));
    const share = (address: FoundAddress): Address => markReaders(address, environment, others, targets, valuesReaders);
    const same = groupBy(
      members.flatMap(({ pins }) => pins),
      getPinKey,
    );
    const pins = [...same.values()]
      .map((copies) => mergePins(copies, share))
      .filter(({ overrides }) => overrides.length > 0);
    const targetIds = members.map(({ target }) => target.id);
    return [
      { environment, targetIds, parentIds: unique(members.flatMap(({ target }) => listParentIds(target))), pins },
    ];
  });
}

async function listKustomizations(target: Target, context: PinContext): Promise<Layer[]> {
  const steps = (await listObjects(target, context)).flatMap((object) => object.steps);
  return unique(steps.map((step) => ("kustomization" in step ? step.kustomization : undefined)));
}

async function listReleases(target: Target, probes: boolean, context: PinContext): Promise<ReleaseValues[]> {
  const inflated = await flatMapAsync(await listKustomizations(target, context), (kustomization) =>
    mapAsync(listEntryLayers(kustomization, "helmCharts"), async (entry) => {
      const file = findNamedFile(kustomization, getValue(entry.value, "valuesFile"), context.revision.tree);
      const layers = [...(await openLayers(file, context.reader)), ...narrowLayers([entry], ["valuesInline"])];
      return describeInflatedChart(
        target,
        layers,
        layers
          .map(({ value }) => value)
          .filter(isObject)
          .reduce(mergeDeep, {}),
      );
    }),
  );
  return [
    ...unique(await mapAsync(target.sources, (source) => readReleaseValues(target, source, probes, context))),
    ...inflated,
  ];
}

/** Where a target runs one image in two versions, as a canary does, each is known by the object that runs it. */
function qualifyNamesakes(found: readonly TargetPins[]): TargetPins[] {
  const isSplit = (same: readonly FoundPin[]): boolean =>
    unique(same.map((pin) => `${pin.images} ${readValue(pin)}`)).length > 1;
  const split = found.flatMap(({ pins }) =>
    [...groupBy(pins, ({ name, field }) => `${name} ${field}`).values()].filter(isSplit).map(([{ name }]) => name),
  );
  return found.map((entry) => ({
    ...entry,
    pins: entry.pins.map((pin) => {
      const holder = pin.holder && stripEnvironment(pin.holder, entry.target.environment ?? "\0");
      return holder && split.includes(pin.name) ? { ...pin, name: `${holder}/${pin.name}` } : pin;
    }),
  }));
}

function readValue({ addresses }: FoundPin): string {
  const deciding = addresses.find(isSet);
  return deciding ? readPart(String(deciding.value), deciding.part) : "";
}

function markReaders(
  { owner, value, ...address }: FoundAddress,
  environment: string,
  others: readonly TargetPins[],
  group: readonly Target[],
  valuesReaders: ValuesReaders,
): Address {
  const strangers = (valuesReaders.get(address.path) ?? []).filter(({ target }) => !group.includes(target));
  const readers = [...others.filter(({ owners }) => owners.has(owner)), ...strangers];
  const otherReaders = unique([
    ...readers.map(({ target }) => target.environment ?? target.name).filter((name) => !isSameName(name, environment)),
    // A chart that several services share belongs to none of them, even within one environment.
    ...strangers.filter(({ isChartFile }) => isChartFile).map(({ target }) => target.name),
  ]);
  // A new key in values that another service reads would set that service's version too.
  return { ...address, mayCreate: address.mayCreate && (strangers.length === 0 || value !== undefined), otherReaders };
}

/** The targets of one environment often read the same files, and then one list of overrides serves them all. */
function mergePins(copies: readonly [FoundPin, ...FoundPin[]], share: (address: FoundAddress) => Address): RatedPin {
  const [{ addresses: _addresses, holder: _holder, ...pin }] = copies;
  const lists = copies.map(({ addresses }) => addresses.map(share)).filter((addresses) => addresses.length > 0);
  const deciding = unique(copies.map(({ addresses }) => addresses.find(isSet)));
  return {
    ...pin,
    images: unique(copies.flatMap(({ images }) => images)),
    overrides: [...groupBy(lists, getOverridesKey).values()].map(([first]) => first),
    isOwn: deciding.some(
      (address) => share(address).otherReaders.length === 0 && readPart(String(address.value), address.part) !== "",
    ),
    hasValue: copies.some((copy) => readValue(copy) !== ""),
  };
}

export function listParentIds({ parent }: Target): string[] {
  return parent ? [parent.id, ...listParentIds(parent)] : [];
}

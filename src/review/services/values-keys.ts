import { unique } from "../../lib/collections.ts";
import { getObject, getString, isSamePath, type Json, type PathSegment, resolveIndexes } from "../../lib/json.ts";
import type { Resource } from "../../model/resource.ts";
import type { HelmSource, Source, Target } from "../../model/target.ts";
import { parseImage } from "../../versions/pins/parts.ts";
import {
  classifyVersion,
  describeSameImage,
  isImageDigest,
  type Leaf,
  lastKey,
  listScalars,
  splitImageReference,
} from "../../versions/version-keys.ts";
import { isSerious } from "../rules/comparison.ts";
import type { PinContext } from "./context.ts";
import { isSet } from "./layer.ts";

/** A key of a chart's values that decides an image's tag or digest. */
export interface ImageKey extends Leaf {
  /** The repositories of those images, as far as they are known. */
  images: string[];
  /** While the key is empty, the chart's `appVersion` is the tag. */
  usesAppVersion: boolean;
}

/** The keys that are named like an image's version. This serves where a chart cannot be rendered, or there is no time to. */
export function guessImageKeys(values: Json): ImageKey[] {
  return listScalars(values).flatMap((leaf) => {
    const { at, value } = leaf;
    const reference = splitImageReference(value);
    if (!reference && !isImageDigest(leaf) && !/(tag|^version|(app|image)_?version)$/i.test(lastKey(at))) return [];
    const neighbours = getObject(values, ...at.slice(0, -1));
    const named = ["repository", "image", "name"].map((key) => getString(neighbours, key)).find(Boolean);
    const certainty = classifyVersion(leaf);
    if (!(certainty === "certain" || (certainty && named?.includes("/")))) return [];
    const usesAppVersion = isSamePath(at, ["image", "tag"]);
    return [{ at, value, images: unique([reference?.repository ?? named]), usesAppVersion }];
  });
}

/** Renders the chart with a marker in each key that might be a version, and sees which markers reach an image. */
export async function probeImageKeys(
  values: Json,
  appVersion: string | undefined,
  target: Target,
  source: Source & HelmSource,
  { revision }: PinContext,
): Promise<ImageKey[]> {
  const guessed = guessImageKeys(values);
  const { rendering, served } = await revision.renderDefault(target);
  const images = listImages(rendering.resources);
  const renderMarkers = async (leaves: readonly Leaf[]): Promise<ImageKey[] | undefined> => {
    if (leaves.length === 0) return [];
    const markers = leaves.map(({ at, value }, index) => ({
      flag: "set-string" as const,
      text: `${formatParameterName(resolveIndexes(values, at))}=${insertMarker(value, index)}`,
    }));
    const marked = { ...source, parameters: [...(source.parameters ?? []), ...markers], skipSchemaValidation: true };
    const { resources, problems } = await revision.render({ ...target, sources: [marked] }, { apiVersions: served });
    if (problems.some(({ fatal }) => fatal)) return undefined;
    const seen = listImages(resources);
    return leaves.flatMap((leaf, index) => {
      const fed = unique(
        seen.filter(({ version }) => version.includes(createMarker(index))).map(({ repository }) => repository),
      );
      const usesAppVersion = images.some(
        ({ repository, version }) => fed.includes(repository) && version === appVersion,
      );
      return fed.length > 0 ? [{ ...leaf, images: fed, usesAppVersion }] : [];
    });
  };
  if (rendering.problems.some(({ fatal }) => fatal)) return guessed;

  const scalars = listScalars(values);
  const [filled, empty] = await Promise.all([
    renderMarkers(scalars.filter((leaf) => images.some(({ version }) => mayFeed(leaf.value, version)))),
    // An empty key is tried apart, since its marker could hide the key that the chart falls back on.
    renderMarkers(scalars.filter((leaf) => !isSet(leaf) && classifyVersion(leaf) && !isImageDigest(leaf))),
  ]);
  if (!filled) return guessed;
  const isDecided = (image: string): boolean => filled.some((key) => key.images.includes(image) && !isImageDigest(key));
  const proven = [...filled, ...(empty ?? []).filter((key) => !key.images.every(isDecided))];
  const unseen = rendering.problems
    .filter(isSerious)
    .map(({ scope }) => (scope?.unseen === "subchart" ? scope.name : "*"));
  const unproven = guessed.flatMap((key) => {
    if (proven.some(({ at }) => isSamePath(at, key.at))) return [];
    // A chart often uses a tag only where there is no digest, so one of the pair stands for both.
    const partner = proven.find(
      (other) => isImageDigest(other) !== isImageDigest(key) && describeSameImage(other.at, key.at),
    );
    if (partner) return [{ ...key, images: partner.images }];
    return unseen.includes("*") || unseen.includes(String(key.at[0])) ? [key] : [];
  });
  return [...proven, ...unproven];
}

/** Whether a rendered tag or digest might have been made from the value. A short number is in too many of them by chance. */
function mayFeed(value: Json, version: string): boolean {
  if (typeof value !== "string" && typeof value !== "number") return false;
  const text = splitImageReference(value)?.pin.slice(1) ?? String(value);
  return (
    text !== "" && (version.split("@").includes(text) || (text.length > 2 && /\d/.test(text) && version.includes(text)))
  );
}

/** It is a semantic version, since templates compare those. */
function createMarker(index: number): string {
  return `9999.${index}.9999`;
}

function insertMarker(value: Json, index: number): string {
  const repository = splitImageReference(value)?.repository;
  if (repository) return `${repository}:${createMarker(index)}`;
  return `${/^sha\d+:/.exec(String(value))?.[0] ?? ""}${createMarker(index)}`;
}

function formatParameterName(keys: readonly PathSegment[]): string {
  return keys
    .map((key) => (typeof key === "number" ? `[${key}]` : `.${String(key).replace(/[\\.,=[\]]/g, "\\$&")}`))
    .join("")
    .slice(1);
}

/** An operator takes an image as a variable or as a map of its own, so those count beside a container's. */
function listImages(resources: readonly Resource[]): { repository: string; version: string }[] {
  return resources
    .filter(({ kind }) => kind !== "CustomResourceDefinition")
    .flatMap(({ body }) =>
      listScalars(body).flatMap(({ at, value }) => {
        if (lastKey(at) === "tag" && at.at(-2) === "image")
          return [{ repository: getString(body, ...at.with(-1, "repository")) ?? "", version: String(value) }];
        if (typeof value !== "string" || /\s|:\/\//.test(value) || !/image/i.test(JSON.stringify(at.slice(-2))))
          return [];
        const { repository, tag, digest } = parseImage(value);
        const isImage = tag || digest || lastKey(at) === "image";
        return isImage ? [{ repository, version: [tag, digest].filter(Boolean).join("@") }] : [];
      }),
    );
}

import { groupBy } from "../../../lib/collections.ts";
import { getValue, type Json, type PathSegment } from "../../../lib/json.ts";
import { getIdentity, type Resource } from "../../../model/resource.ts";
import type { Target } from "../../../model/target.ts";
import { compareObjects, indexByIdentity } from "../../diff/compare.ts";
import { type Difference, diffFields } from "../../diff/fields.ts";
import { findComparison } from "../affected.ts";
import type { Rendering, RuleContext } from "../rule.ts";
import { findSuspects, namesVersion, printLikeGo, type Suspect } from "./suspect-scalars.ts";

/** Proof that a value needs quotes: with them, the target renders the value as it is written. */
export interface Misreading {
  suspect: Suspect;
  target: Target;
  /** Undefined where the target does not render at all without the quotes. */
  misreadField?: MisreadField;
}

/** The rendered field in which a misread value ends up. */
export interface MisreadField {
  resource: Resource;
  at: PathSegment[];
  /** What the render has in place of the value. */
  printed: string;
  /** The whole field, as it is with the quotes. */
  intended: string;
}

/** A group of suspects is halved at most this many times to find the one at fault. That takes at most 31 trials. */
const MAX_SPLITS = 4;
const TEXT_MAPS: readonly PathSegment[] = [
  "labels",
  "matchLabels",
  "annotations",
  "nodeSelector",
  "data",
  "stringData",
];
const INLINE_VALUES: readonly PathSegment[] = ["values", "valuesObject"];
const DECLARING_KINDS: readonly string[] = ["Application", "ApplicationSet", "HelmRelease"];

/** Renders again with each suspect value in quotes, and keeps those for which the quotes make a difference. */
export async function findMisreadings(context: RuleContext): Promise<Misreading[]> {
  const suspects = await findSuspects(context);
  // In quotes, `no` is true to a template, and so may switch other parts of the render on or off.
  const kinds = groupBy(suspects, ({ value }) => typeof value === "boolean");
  return (await Promise.all([...kinds.values()].map((group) => tryQuotes(group, 0, context)))).flat();
}

async function tryQuotes(suspects: readonly Suspect[], splits: number, context: RuleContext): Promise<Misreading[]> {
  const renders = await (await context.startTrial(addQuotes(suspects))).compare();
  const found = renders.flatMap(({ actual, tried }) => compareRenders(suspects, actual, tried, context));
  const losesObjects = renders.some(({ actual, tried }) => tried.resources.length < actual.resources.length);
  const isAmbiguous = found.some(({ suspect, misreadField }) => {
    const sameText = suspects.find((other) => other !== suspect && other.source === suspect.source);
    return sameText !== undefined || !misreadField;
  });
  if (suspects.length === 1 || splits === MAX_SPLITS || !(losesObjects || isAmbiguous)) return found;
  const half = Math.ceil(suspects.length / 2);
  return [
    ...(await tryQuotes(suspects.slice(0, half), splits + 1, context)),
    ...(await tryQuotes(suspects.slice(half), splits + 1, context)),
  ];
}

function addQuotes(suspects: readonly Suspect[]): Map<string, string> {
  const files = [...groupBy(suspects, ({ path }) => path)];
  return new Map(
    files.map(([path, inFile]) => [
      path,
      inFile.reduceRight(
        (text, { offset, source }) => `${text.slice(0, offset)}"${source}"${text.slice(offset + source.length)}`,
        inFile[0].text,
      ),
    ]),
  );
}

function compareRenders(
  suspects: readonly Suspect[],
  actual: Rendering,
  tried: Rendering,
  context: RuleContext,
): Misreading[] {
  const { target } = actual;
  const hasFailed = ({ problems }: Rendering): boolean => problems.some(({ fatal }) => fatal);
  if (hasFailed(actual) && !hasFailed(tried)) return suspects.map((suspect) => ({ suspect, target }));
  const base = indexByIdentity(findComparison(target.id, context)?.base?.resources ?? []);
  return pairObjects(actual, tried).flatMap(({ resource, fields }) =>
    fields.flatMap(splitList).flatMap((field) =>
      suspects.flatMap((suspect) => {
        const misreadField = findMisreadField(
          suspect,
          resource,
          field,
          getValue(base.get(getIdentity(resource))?.body, ...field.at),
        );
        return misreadField ? [{ suspect, target, misreadField }] : [];
      }),
    ),
  );
}

/** The value may be part of an object's name, so objects that only one render has are paired by kind, in order. */
function pairObjects(actual: Rendering, tried: Rendering): { resource: Resource; fields: Difference[] }[] {
  const changes = compareObjects(actual.resources, tried.resources);
  const added = groupBy(
    changes.filter(({ before }) => !before),
    ({ resource }) => resource.kind,
  );
  return changes.flatMap(({ before: resource, after, fields }) => {
    if (!resource) return [];
    const renamed = after ? undefined : added.get(resource.kind)?.shift();
    return [{ resource, fields: renamed ? diffFields(resource.body, renamed.resource.body) : fields }];
  });
}

function splitList(field: Difference): Difference[] {
  const { at, before, after } = field;
  if (!Array.isArray(before) || !Array.isArray(after) || before.length !== after.length) return [field];
  return before.flatMap((item, index) => diffFields(item, after[index], [...at, index]));
}

/** Where the suspect shows in a field that the quotes change, if it does. `old` is the field at base. */
function findMisreadField(
  { source, value, isInNewFile }: Suspect,
  resource: Resource,
  { at, before, after }: Difference,
  old: Json | undefined,
): MisreadField | undefined {
  if (typeof after !== "string" || (isInNewFile && old === before)) return undefined;
  // Whether inline values are used shows in the render of the target that they are for.
  if (DECLARING_KINDS.includes(resource.kind) && at.some((step) => INLINE_VALUES.includes(step))) return undefined;
  if (typeof before !== "string") {
    const isMisread = before === value && after === source && String(value) !== source;
    const wantsText = takesText(resource, at) || (typeof old === "string" && !at.includes("resources"));
    return isMisread && wantsText ? { resource, at, printed: String(value), intended: after } : undefined;
  }
  const isEncoded = resource.kind === "Secret" && at[0] === "data";
  const [got = "", intended = ""] = [before, after].map((text) =>
    isEncoded ? Buffer.from(text, "base64").toString() : text,
  );
  const printed = listMisprints(source, value).find((form) => countWords(got, form) > countWords(intended, form));
  const isLost = printed?.includes(source) || countWords(intended, source) > countWords(got, source);
  return printed && isLost ? { resource, at, printed, intended } : undefined;
}

function takesText({ kind }: Resource, at: readonly PathSegment[]): boolean {
  const holder = at.at(-2) ?? "";
  return (
    namesVersion(at) ||
    TEXT_MAPS.includes(holder) ||
    ["args", "command"].includes(String(holder)) ||
    (at.at(-1) === "value" && (at.at(-3) === "env" || kind === "Application"))
  );
}

function listMisprints(source: string, value: unknown): string[] {
  if (typeof value === "string") return [`${source}T00:00:00Z`];
  if (typeof value === "boolean") return [String(value)];
  const float = printLikeGo(Number(value));
  return [`%!s(float64=${float})`, float, String(value)].filter((form) => form !== source);
}

/** Counts whole words and numbers only: `1.1` is not in `1.10`, nor `no` in `node`. */
function countWords(text: string, word: string): number {
  const edge = /^[a-z]+$/i.test(word) ? "[A-Za-z]" : "\\d";
  return text.match(new RegExp(`(?<!${edge})${word.replace(/[.+()]/g, "\\$&")}(?!${edge})`, "g"))?.length ?? 0;
}

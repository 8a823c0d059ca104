import { flatMapAsync, unique } from "../../../lib/collections.ts";
import { hasCause } from "../../../lib/errors.ts";
import { formatPath, type Json, listLeaves } from "../../../lib/json.ts";
import { code } from "../../../lib/text.ts";
import { findLineInFile } from "../../../lib/yaml/file.ts";
import { getEditablePath } from "../../../model/files.ts";
import { formatResource } from "../../../model/resource.ts";
import { isHypothetical } from "../applications/hypothetical.ts";
import { failsAtBaseToo, locateProblem } from "../rendering/blame.ts";
import type {
  Comparison,
  Diagnosis,
  FindingDraft,
  Rendering,
  Rule,
  RuleContext,
  SourceProblem,
  VersionsFile,
} from "../rule.ts";
import { addSuggestion, createValueEdit } from "../suggestion.ts";

export const versionUnpromoted: Rule = {
  id: "version-unpromoted",
  severity: "error",
  explanation:
    "A target reads a versions file that is missing or holds no version, because nothing was promoted there yet. It is an error where " +
    "the render fails for it, a warning where an image is left with no tag, and a note where the chart falls back on a default.",
  fix: "Comment `/leadline promote SERVICE ENVIRONMENT`, or copy the previous environment's version into the file.",
  async diagnose(comparison, context) {
    const stages = findStagesRead(comparison.head, "head", context);
    if (stages.length === 0 || isHypothetical(comparison, context)) return [];
    return flatMapAsync(stages, (stage) => createDrafts(stage, comparison, context));
  },
};

function findStagesRead(rendering: Rendering | undefined, side: "base" | "head", context: RuleContext): VersionsFile[] {
  const { sources = [], application } = rendering?.target ?? {};
  const read = sources.flatMap((source) => (source.type === "helm" ? source.values.map(getEditablePath) : []));
  const named = (application?.valuesEntries ?? []).filter(
    ({ holder }) => holder && context.repositories.isOwn(holder.url),
  );
  const findStage = (path: string | undefined): VersionsFile | undefined =>
    path === undefined ? undefined : context.getVersionsFiles(side).get(path);
  const missing = named.map(({ path }) => findStage(path)).filter((stage) => !stage?.file);
  return unique([...read.map(findStage), ...missing]);
}

async function isBlank(stage: VersionsFile | undefined): Promise<boolean> {
  return (await stage?.readVersions())?.every(({ text }) => text === "") ?? false;
}

async function createDrafts(stage: VersionsFile, comparison: Comparison, context: RuleContext): Promise<Diagnosis[]> {
  const { target, base, head } = comparison;
  const { service, environment, path, file, previous } = stage;
  const blank = await isBlank(stage);
  if (!blank && !head?.problems.length) return [];
  const empty = ((await stage.readVersions()) ?? []).filter(({ text }) => text === "");
  const entry = target.application?.valuesEntries.find((candidate) => candidate.path === path);
  const wasBlank = await isBlank(findStagesRead(base, "base", context).find((old) => old.path === path));
  const isCause = (problem: SourceProblem): boolean => {
    if (hasCause(problem, "values-file-missing"))
      return !file && String(problem.declaredAt) === String(entry?.declaredAt);
    // A chart that rendered with no version before is now failing for something else.
    const isSuspect = blank && (!wasBlank || failsAtBaseToo(problem, comparison));
    return (
      hasCause(problem, "values-refused") &&
      (isSuspect || empty.some(({ at }) => problem.message.includes(at.join("."))))
    );
  };
  const failure = head?.problems.find(isCause);
  if (!failure && (!blank || wasBlank || comparison.status === "failed")) return [];

  const untagged = head?.resources.find(({ body }) => hasUntaggedImage(body));
  const effect = failure
    ? `${code(target.name)} does not render`
    : untagged
      ? `${code(formatResource(untagged))} gets an image with no tag, which cannot be pulled`
      : "the other values and the chart's defaults decide what runs";
  const [key] = empty;
  const offered = (await previous?.readVersions())?.find(
    ({ at }) => key && formatPath(at) === formatPath(key.at),
  )?.text;
  const position = file
    ? { file: path, line: (await findLineInFile(file, key?.at ?? [])) ?? 1 }
    : failure
      ? await locateProblem(failure, comparison, context)
      : await context.locateCause(comparison);
  const copy = key && offered && empty.length === 1 ? createValueEdit(String(key.at.at(-1)), "", offered) : undefined;
  const lack = !file ? "does not exist" : key ? `has an empty ${code(formatPath(key.at))}` : "holds no version";
  // A promotion reads the default branch, so a new environment has to be there first.
  const when = context.getVersionsFiles("base").has(path) && wasBlank ? "Comment" : "After the merge, comment";
  const draft: FindingDraft = {
    ...(await addSuggestion(position, context, copy)),
    severity: failure && !failsAtBaseToo(failure, comparison) ? "error" : failure || untagged ? "warning" : "note",
    resource: target.declaration && formatResource(target.declaration),
    headline: `${code(service)} has no version in ${code(environment)} yet`,
    message: `${code(path)} ${lack}, so ${effect}.`,
    details: failure && hasCause(failure, "values-refused") ? [failure.message] : [],
    fix: previous
      ? `${when} ${code(`/leadline promote ${service} ${environment}`)}, or copy the version from ${code(previous.path)} now.`
      : `Put a version in ${code(path)}.`,
  };
  return [{ draft, problems: failure ? [failure] : [] }];
}

function hasUntaggedImage(value: Json): boolean {
  return listLeaves(value).some(({ at, value: item }) =>
    Array.isArray(item)
      ? item.some(hasUntaggedImage)
      : at.at(-1) === "image" && /:(<nil>|%!s\(<nil>\))?$/.test(String(item)),
  );
}

import { getOrCreate, mapAsync } from "../../../lib/collections.ts";
import { formatJson } from "../../../lib/json.ts";
import { code, formatList, formatNumber } from "../../../lib/text.ts";
import type { TreeFile } from "../../../model/files.ts";
import { formatResource } from "../../../model/resource.ts";
import type { Comparison, FindingDraft, Rule, RuleContext } from "../rule.ts";
import { estimateStoredSize, listStoredFiles, type Release, readRelease } from "./release-size.ts";

/** The most that a Secret holds. */
const LIMIT = 1_048_576;
/** The size is an estimate, so it is only a warning within 5% of the limit. */
const THRESHOLDS: readonly number[] = [LIMIT * 0.95, LIMIT, LIMIT * 1.05];
/** Less new text than this is within the estimate's error, so an image bump compresses nothing. */
const NEGLIGIBLE_BYTES = 1024;

export const releaseTooLarge: Rule = {
  id: "release-too-large",
  severity: "error",
  explanation:
    "Helm keeps a release in one Secret: the chart's own files, its values, manifest and hooks, compressed. Past 1 MiB the " +
    "install or upgrade fails with `data: Too long`. The size is an estimate, so it is a warning within 5% of the limit, and " +
    "where nothing in git says that Helm installs the chart. Argo CD and Kustomize store no release.",
  fix: "List files that no template reads in `.helmignore`, or split the chart. Helm's SQL storage driver has no such limit.",
  sparesRollbacks: true,
  async check(comparison, context) {
    const { target, base, head } = comparison;
    if (!head || !target.policy.keepsRelease) return [];
    const release = await readRelease(head, context.head);
    // A base that is out of reach may have been as large.
    if (!release || base?.problems.some(({ fatal, kind }) => fatal && kind !== "broken")) return [];
    const old = base?.target.policy.keepsRelease ? await readRelease(base, context.base) : undefined;
    if (old && !(await mayHaveGrown(old, release, comparison, context))) return [];
    if (!(await mayReachLimit(release, context))) return [];
    const size = await estimateStoredSize(release, context);
    if (countThresholds(size) === 0) return [];
    if (old && countThresholds(await estimateStoredSize(old, context)) >= countThresholds(size)) return [];
    return [await describeRelease(release, size, comparison, context)];
  },
};

function countThresholds(size: number): number {
  return THRESHOLDS.filter((threshold) => size > threshold).length;
}

async function mayHaveGrown(
  old: Release,
  release: Release,
  { changes }: Comparison,
  context: RuleContext,
): Promise<boolean> {
  const differs = (path: string): boolean => old.chart.get(path)?.id !== release.chart.get(path)?.id;
  // One line of `.helmignore` can bring in files of any size.
  if (old.chart.size !== release.chart.size || differs(".helmignore")) return true;
  const edited = [...release.chart].filter(([path]) => differs(path)).map(([, file]) => file);
  const written = changes.map(({ before, after, fields }) => (before ? fields : after?.body));
  const valuesGrowth = (await sumSizes(release.values, context)) - (await sumSizes(old.values, context));
  // What the values lose may have been comments, so it does not make up for new text.
  const newBytes = (await sumSizes(edited, context)) + formatJson(written).length + Math.max(0, valuesGrowth);
  return newBytes > NEGLIGIBLE_BYTES;
}

/** Text that does not compress at all grows by a third, and YAML's indentation adds less than as much again. */
async function mayReachLimit({ chart, values, objects }: Release, context: RuleContext): Promise<boolean> {
  const manifest = Buffer.byteLength(formatJson(objects.map(({ body }) => body)));
  return manifest + (await sumSizes([...chart.values(), ...values], context)) > LIMIT / 2;
}

async function sumSizes(files: readonly TreeFile[], context: RuleContext): Promise<number> {
  const sizes = await mapAsync(files, (file) =>
    getOrCreate(context.once(createSizeCache), file.id, async () => (await file.read()).length),
  );
  return sizes.reduce((sum, size) => sum + size, 0);
}

function createSizeCache(): Map<string, Promise<number>> {
  return new Map();
}

async function describeRelease(
  release: Release,
  size: number,
  comparison: Comparison,
  context: RuleContext,
): Promise<FindingDraft> {
  const { name, guess } = comparison.target;
  const parts = [
    ...release.objects.map((object) => ({ label: formatResource(object), bytes: formatJson(object.body).length })),
    ...(await mapAsync(await listStoredFiles(release), async ([label, file]) => ({
      label,
      bytes: await sumSizes([file], context),
    }))),
  ];
  const largest = parts
    .sort((a, b) => b.bytes - a.bytes)
    .slice(0, 3)
    .filter(({ bytes }) => bytes >= 1024);
  const isCertain = countThresholds(size) === THRESHOLDS.length;
  return {
    ...(await context.locateCause(comparison)),
    severity: isCertain && !guess ? "error" : "warning",
    headline: isCertain ? "The Helm release is too large to store" : "The Helm release is at its size limit",
    message:
      `Helm keeps the release ${code(name)} in one Secret, which holds ${formatKib(LIMIT)}. Compressed, it comes to about ` +
      `${formatKib(size)}, so ${guess ? "an install with Helm" : "the deploy"} ${isCertain ? "fails" : "may fail"} with ${code("data: Too long")}. ` +
      `The most room goes to ${formatList(largest.map(({ label, bytes }) => `${code(label)} (${formatKib(bytes)})`)) || "its values"}.`,
    fix:
      "List files that no template reads in `.helmignore`, or move the large objects to a release of their own. " +
      "With Helm's SQL driver (`HELM_DRIVER=sql`) there is no such limit, and this rule can be switched off.",
  };
}

function formatKib(bytes: number): string {
  return `${formatNumber(Math.round(bytes / 1024))} KiB`;
}

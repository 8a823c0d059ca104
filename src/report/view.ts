import { groupBy, unique } from "../lib/collections.ts";
import { code, formatCount, formatList, formatNumber, shorten } from "../lib/text.ts";
import { CRD_KIND } from "../model/resource.ts";
import type { Finding, Review } from "../model/review.ts";
import { buildChangeSections, type SectionView } from "./changes-view.ts";
import { type Detail, Omissions } from "./detail.ts";
import { buildFindingGroups, type FindingGroupView, getFindingCauseKey } from "./findings-view.ts";
import { excludeVariants } from "./grouping.ts";
import { buildInputSections, type InputSectionView } from "./inputs-view.ts";
import { describeMergeEffect } from "./on-merge.ts";
import { mergeSharedCauses } from "./shared-causes.ts";
import { shortenTargetNames } from "./target-names.ts";
import { buildVerdict, type Verdict } from "./verdict.ts";

/** The variables of the review templates. In prose, backticks mark code. */
export interface ReviewView {
  verdict: Verdict;
  notices: string[];
  /** Errors and warnings. */
  problems: FindingGroupView[];
  /** Edits to the inputs of what could not be rendered. */
  inputSections: InputSectionView[];
  sections: SectionView[];
  /** Changes that only a chart's `ci/` files reach. */
  testSections: SectionView[];
  onMerge: string | null;
  /** Sentences on what was edited to no effect. */
  noEffect: string[];
  unchecked: FindingGroupView[];
  notes: FindingGroupView[];
  noteRules: string;
  omitted: string | null;
  /** How many changes are in no section. */
  omittedChanges: number;
  omittedFindings: number;
  footer: string;
}

export function buildReviewView(original: Review, detail: Detail): ReviewView {
  const review = shortenTargetNames(original);
  const omissions = new Omissions();
  const kinds = groupBy(dropRepeatedVariantFindings(mergeSharedCauses(review)), classifyFinding);
  const buildGroups = (kind: FindingKind): FindingGroupView[] =>
    buildFindingGroups(kinds.get(kind) ?? [], detail, omissions, review.wholeRepository === true);
  const sections = buildChangeSections(review, detail, omissions);
  const view = {
    verdict: buildVerdict(original),
    notices: omissions.keep(review.notices, 10, "notice").map((notice) => shorten(notice, 500)),
    problems: buildGroups("problems"),
    inputSections: buildInputSections(review.targets, detail, omissions),
    sections: sections.filter(({ testsOnly }) => !testsOnly),
    testSections: sections.filter(({ testsOnly }) => testsOnly),
    onMerge: describeMergeEffect(review.targets),
    noEffect: describeNoEffectEdits(review),
    unchecked: buildGroups("unchecked"),
    notes: buildGroups("notes"),
    noteRules: unique((kinds.get("notes") ?? []).map(({ rule }) => rule)).join(", "),
    footer: formatFooter(review),
  };
  return {
    ...view,
    omitted: formatList(omissions.listPhrases()) || null,
    omittedChanges: omissions.getCount("change"),
    omittedFindings: omissions.getCount("finding"),
  };
}

type FindingKind = "problems" | "unchecked" | "notes";

function classifyFinding({ rule, severity }: Finding): FindingKind {
  if (rule === "not-checked" && severity !== "error") return "unchecked";
  return severity === "note" ? "notes" : "problems";
}

/** A fault of the chart itself is not repeated for each of its `ci/` files. */
function dropRepeatedVariantFindings({ findings, targets }: Review): Finding[] {
  const variants = new Set(targets.filter(({ variant }) => variant).map(({ id }) => id));
  const reported = new Set(findings.filter(({ targetId }) => !variants.has(targetId)).map(getFindingCauseKey));
  return findings.filter((finding) => !variants.has(finding.targetId) || !reported.has(getFindingCauseKey(finding)));
}

/** An edit that reaches nothing is usually switched off or overridden, and its author expects otherwise. */
export function describeNoEffectEdits({ targets, switchedOffTemplates = [], files = [] }: Review): string[] {
  const formatNames = (items: readonly string[]): string =>
    formatList(
      items.map((item) => code(shorten(item, 200))),
      5,
    );
  const unchanged = new Set(
    targets.filter(({ status, possibleChanges }) => status === "unchanged" && possibleChanges.length === 0),
  );
  const explained = new Set([
    ...targets.filter((target) => !unchanged.has(target)).flatMap(({ changedFiles }) => changedFiles),
    ...switchedOffTemplates,
    ...files.filter(({ status }) => status !== "no-effect").map(({ path }) => path),
  ]);
  const overridden = unique([...unchanged].flatMap(({ changedFiles }) => changedFiles)).filter(
    (path) => !explained.has(path),
  );
  // If no target changes, the heading already names the unchanged ones.
  const unchangedNames =
    unchanged.size < targets.length
      ? unique([...unchanged].filter(({ variant }) => !variant).map(({ name }) => name))
      : [];
  const sentences: [readonly string[], (text: string) => string][] = [
    [unchangedNames, (text) => `Rendered and unchanged: ${text}.`],
    [overridden, (text) => `No effect: no render differs for the edit to ${text}.`],
    [switchedOffTemplates, (text) => `No effect: with these values, nothing is rendered from ${text}.`],
  ];
  return sentences.flatMap(([items, describe]) => (items.length > 0 ? [describe(formatNames(items))] : []));
}

/** Counts the noise that the report does not show. */
function describeHiddenNoise({ targets }: Review): string {
  const changes = excludeVariants(targets).flatMap((target) => target.changes);
  let crdDescriptions = 0;
  let otherFields = 0;
  for (const { kind, noise, fields } of changes) {
    for (const { at } of fields.filter((field) => field.noise)) {
      if (kind === CRD_KIND && at.at(-1) === "description") crdDescriptions += 1;
      // An object with only noise is counted as a whole.
      else if (!noise) otherFields += 1;
    }
  }
  const noiseObjects = changes.filter(({ noise }) => noise).length;
  const amounts: [number, string, string?][] = [
    [noiseObjects, "object where only noise changes", "objects where only noise changes"],
    [crdDescriptions, "CRD description"],
    [otherFields, "other field of noise", "other fields of noise"],
  ];
  const hidden = amounts.filter(([amount]) => amount > 0).map((args) => formatCount(...args));
  return hidden.length > 0 ? `hidden: ${formatList(hidden)}` : "nothing hidden";
}

/** The last line of a report: what was compared, what is hidden, and which programs and clusters were used. */
export function formatFooter(review: Review): string {
  const silenced = unique((review.silenced ?? []).map(getFindingCauseKey)).length;
  const [head, base] = [review.head, review.base].map((commit) => code(commit.slice(0, 7)));
  const clusters = review.clustersRead?.length
    ? `checked against ${formatList(review.clustersRead, 3)}`
    : "no cluster read";
  return [
    ...(review.wholeRepository
      ? [`${formatCount(review.targetCount, "target")} checked at ${head}`]
      : [
          `${formatNumber(review.targets.length)} of ${formatCount(review.targetCount, "target")} affected`,
          describeHiddenNoise(review),
          `${head} merged into ${base}`,
        ]),
    ...(silenced > 0 ? [`${formatCount(silenced, "finding")} silenced by \`leadline-ignore\``] : []),
    [...review.renderedWith, clusters].join(", "),
  ].join(" · ");
}

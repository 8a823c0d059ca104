import { groupBy, unique } from "../model/collections.ts";
import { isProduction } from "../model/environment.ts";
import { CRD_KIND } from "../model/resource.ts";
import type { Review, Severity, TargetReview } from "../model/review.ts";
import { code, count, listed, shortened } from "../model/words.ts";
import { changeSections, isListed, type SectionView } from "./changes-view.ts";
import { type Detail, Omissions } from "./detail.ts";
import { type FindingGroupView, faultOf, findingGroups, ICONS } from "./findings-view.ts";

/** The variables of the review templates. In prose, backticks mark code. */
export interface ReviewView {
  verdict: Verdict;
  notices: string[];
  /** Errors and warnings. */
  problems: FindingGroupView[];
  sections: SectionView[];
  unchanged: string | null;
  /** What was not checked, then notes. */
  remarks: FindingGroupView[];
  omitted: string | null;
  footer: string;
}

export interface Verdict {
  severity: Severity | "none";
  icon: string;
  text: string;
}

export function reviewView(review: Review, detail: Detail): ReviewView {
  const omissions = new Omissions();
  const {
    problems = [],
    unchecked = [],
    notes = [],
  } = Object.fromEntries(
    groupBy(review.findings, ({ rule, severity }) =>
      rule === "not-checked" && severity !== "error" ? "unchecked" : severity === "note" ? "notes" : "problems",
    ),
  );
  const view = {
    verdict: verdictOf(review),
    notices: omissions.keep(review.notices, 10, "notice").map((notice) => shortened(notice, 500)),
    problems: findingGroups(problems, detail, omissions),
    sections: changeSections(review, detail, omissions),
    unchanged: unchangedSentence(review.targets),
    remarks: findingGroups([...unchecked, ...notes], detail, omissions),
    footer: footerOf(review),
  };
  return { ...view, omitted: listed(omissions.phrases()) || null };
}

export function verdictOf(review: Review): Verdict {
  const serious = review.findings.filter(({ severity }) => severity !== "note");
  const [gravest] = serious;
  if (gravest) {
    const others = unique(serious.filter(({ headline }) => headline !== gravest.headline).map(faultOf)).filter(
      (fault) => fault !== faultOf(gravest),
    );
    const more = others.length > 0 ? `, and ${count(others.length, "more problem")}` : "";
    return {
      severity: gravest.severity,
      icon: ICONS[gravest.severity],
      text: `${shortened(gravest.headline, 300)}${more}`,
    };
  }
  const changed = review.targets.filter(({ changes }) => changes.length > 0);
  const unchecked = review.targets.filter(({ status }) => status === "not-checked" || status === "failed");
  if (changed.length === 0 && unchecked.length > 0) {
    return { severity: "note", icon: ICONS.note, text: `${placesOf(unchecked)} could not be checked` };
  }
  return {
    severity: "none",
    icon: "✅",
    text: changed.length > 0 ? `No problems found: ${changeSummary(changed)}` : nothingChanges(review),
  };
}

function nothingChanges({ targets }: Review): string {
  return targets.length === 0 ? "No target is affected" : `Nothing changes in ${placesOf(targets)}`;
}

function changeSummary(changed: readonly TargetReview[]): string {
  const all = changed.flatMap(({ changes }) => changes);
  const real = all.filter(({ noise }) => !noise);
  if (real.length === 0) {
    const restarts = all.filter(isListed).length;
    const restart = restarts > 0 ? `, but ${count(restarts, "workload restarts", "workloads restart")}` : "";
    return `only labels and other noise change in ${placesOf(changed)}${restart}`;
  }
  const amounts = (["removed", "changed", "added"] as const)
    .map((action) => ({ action, amount: real.filter((change) => change.action === action).length }))
    .filter(({ amount }) => amount > 0)
    .map(({ action, amount }, index) => `${index === 0 ? count(amount, "object") : amount} ${action}`);
  return `${listed(amounts)} in ${placesOf(changed.filter(({ changes }) => changes.some(({ noise }) => !noise)))}`;
}

function placesOf(targets: readonly TargetReview[]): string {
  if (targets.length <= 3) return listed(unique(targets.map(({ name }) => code(shortened(name, 80)))));
  const production = targets.filter(({ environment }) => isProduction(environment)).length;
  return `${count(targets.length, "target")}${production > 0 ? `, ${production} of them in production` : ""}`;
}

/** An edit that reaches nothing is usually switched off or overridden, and its author expects otherwise. */
function unchangedSentence(targets: readonly TargetReview[]): string | null {
  const quiet = targets.filter(({ status, possibleChanges }) => status === "unchanged" && possibleChanges.length === 0);
  if (quiet.length === 0) return null;
  const effective = new Set(
    targets.filter((target) => !quiet.includes(target)).flatMap(({ changedFiles }) => changedFiles),
  );
  const idle = unique(quiet.flatMap(({ changedFiles }) => changedFiles)).filter((path) => !effective.has(path));
  const names = (items: string[]): string =>
    listed(
      items.map((item) => code(shortened(item, 200))),
      5,
    );
  const edits =
    idle.length > 0
      ? ` The ${idle.length > 1 ? "edits" : "edit"} to ${names(idle)} ${idle.length > 1 ? "have" : "has"} no effect on any render.`
      : "";
  return `Rendered and unchanged: ${names(unique(quiet.map(({ name }) => name)))}.${edits}`;
}

function footerOf(review: Review): string {
  const changes = review.targets.flatMap((target) => target.changes);
  const quiet = changes.filter((change) => !isListed(change)).length;
  const fields = changes.filter(isListed).flatMap((change) => change.fields.filter(({ noise }) => noise)).length;
  const noise = changes.some(({ kind }) => kind === CRD_KIND)
    ? "version labels, checksums, CRD descriptions"
    : "version labels, checksums";
  const ignored = review.findings.some(({ rule }) => rule === "ignored-difference") ? ", ignored differences" : "";
  const hidden = [quiet > 0 ? count(quiet, "object") : "", fields > 0 ? count(fields, "field") : ""].filter(Boolean);
  return [
    `${review.targets.length} of ${count(review.targetCount, "target")} affected`,
    hidden.length > 0 ? `hidden as noise (${noise}${ignored}): ${listed(hidden)}` : "nothing hidden",
    `${code(review.head.slice(0, 7))} merged into ${code(review.base.slice(0, 7))}`,
    [
      ...review.renderedWith,
      review.clustersRead?.length ? `checked against ${listed(review.clustersRead, 3)}` : "no cluster read",
    ].join(", "),
  ].join(" · ");
}

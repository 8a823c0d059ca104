import { describeSchemaChanges, schemaChanges } from "../diff/crd-schema.ts";
import { groupBy, unique } from "../model/collections.ts";
import { isProduction } from "../model/environment.ts";
import { jsonText } from "../model/json.ts";
import { CRD_KIND, labelOf } from "../model/resource.ts";
import type { Action, Change, Review, TargetReview } from "../model/review.ts";
import { code, listed, shortened } from "../model/words.ts";
import { yamlText } from "../yaml/print.ts";
import type { Detail, Omissions } from "./detail.ts";
import { crdLines, diffLines, signed } from "./diff-text.ts";

/** The changes that one set of targets shares. */
export interface SectionView {
  targets: { name: string; environment: string | null; production: boolean; status: string | null }[];
  moreTargets: number;
  rows: { action: Action; resource: string; remarks: string }[];
  /** The changed fields of all rows. */
  diff: string;
  diffLineCount: number;
  /** The added objects, whole. */
  added: string;
  addedCount: number;
}

interface Entry {
  target: TargetReview;
  change: Change;
  /** It happens only on a cluster with undeclared APIs. */
  possible: boolean;
}

/** Noise is counted, not listed, unless it restarts pods. */
export function isListed(change: Change): boolean {
  return !change.noise || change.restarts;
}

export function changeSections(review: Review, detail: Detail, omissions: Omissions): SectionView[] {
  const entries = review.targets.flatMap((target): Entry[] => [
    ...target.changes.filter(isListed).map((change) => ({ target, change, possible: false })),
    ...target.possibleChanges.map((change) => ({ target, change, possible: true })),
  ]);
  const signatureOf = ({ change, possible }: Entry): string => {
    const { action, kind, name, fromCrds, needsApis, restarts, object } = change;
    const fields = change.fields.filter(({ noise }) => !noise);
    return jsonText([action, kind, name, fromCrds, needsApis, restarts, possible, fields, object]);
  };
  const shared = [...groupBy(entries, signatureOf).values()];
  const sections = [...groupBy(shared, (group) => unique(group.map(({ target }) => target.id)).join("\n")).values()];
  const touchesProduction = (section: Entry[][]): boolean =>
    section.flat().some(({ target }) => isProduction(target.environment));
  sections.sort((a, b) => Number(touchesProduction(b)) - Number(touchesProduction(a)));
  const explained = new Set(
    review.findings
      .filter(({ rule }) => rule === "crd-not-applied")
      .map(({ targetId, resource }) => `${targetId} ${resource}`),
  );
  const isSkippedCrd = ({ target, change }: Entry): boolean => explained.has(`${target.id} ${labelOf(change)}`);
  const repeated = new Set(
    [...groupBy(review.targets, ({ name }) => name)].flatMap(([name, twins]) => (twins.length > 1 ? [name] : [])),
  );

  return omissions
    .keep(sections, detail.sections, "change", ({ length }) => length)
    .map((section) => {
      const targets = unique(section.flat().map(({ target }) => target)).sort(
        (a, b) => Number(isProduction(b.environment)) - Number(isProduction(a.environment)),
      );
      const gravestFirst = section.toSorted((a, b) => weightOf(a[0].change) - weightOf(b[0].change));
      const rows = omissions.keep(gravestFirst, detail.rowsPerSection, "change");
      const diff = rows.flatMap(([entry]) => clipped(entry.change, isSkippedCrd(entry), detail, omissions));
      const added = rows.flatMap(([{ change }]) => (change.object === undefined ? [] : [change.object]));
      const printed = omissions.keep(added, detail.addedObjects ? added.length : 0, "added object");
      return {
        targets: targets
          .slice(0, Math.min(detail.targetNames, targets.length))
          .map(({ id, name, environment, status, consumer }) => ({
            name: repeated.has(name) ? id : name,
            environment: environment && !name.includes(environment) ? environment : null,
            production: isProduction(environment),
            status: consumer
              ? `${consumer.repository}, ${consumer.when === "now" ? "on merge" : "on its next bump"}`
              : status === "added"
                ? "new"
                : status === "removed"
                  ? "removed"
                  : null,
          })),
        moreTargets: Math.max(0, targets.length - detail.targetNames),
        rows: rows.map((group) => {
          const [{ change }] = group;
          const remarks = remarksOn(group, isSkippedCrd(group[0]));
          return { action: change.action, resource: labelOf(change), remarks: remarks.join(" · ") };
        }),
        diff: diff.join("\n"),
        diffLineCount: diff.length,
        added: printed.map((object) => signed("+", yamlText(object)).join("\n")).join("\n  ---\n"),
        addedCount: printed.length,
      };
    });
}

function weightOf({ action, noise }: Change): number {
  return noise ? 3 : ["removed", "changed", "added"].indexOf(action);
}

function remarksOn(group: [Entry, ...Entry[]], isSkippedCrd: boolean): string[] {
  const [{ change, possible, target }] = group;
  const apis = listed(change.needsApis.map(code), 3);
  const isTwin = (other: Change): boolean => labelOf(other) === labelOf(change) && other.namespace !== change.namespace;
  const namespaces = unique(group.map((entry) => entry.change.namespace)).map(code);
  const schema =
    change.kind === CRD_KIND && !isSkippedCrd ? schemaChanges(change.fields.filter(({ noise }) => !noise)) : [];
  return [
    target.changes.some(isTwin) ? `in ${listed(namespaces, 3)}` : "",
    change.restarts ? `restarts its pods${change.noise ? ", though only version labels or checksums change" : ""}` : "",
    describeSchemaChanges(schema).summary,
    change.fromCrds
      ? `from \`crds/\`, so ${isSkippedCrd ? "not applied, and " : ""}shown only with \`--include-crds\``
      : "",
    possible ? `only if the cluster has ${apis}` : apis && `shown only with \`--api-versions\` ${apis}`,
  ].filter(Boolean);
}

function clipped(change: Change, isExplained: boolean, detail: Detail, omissions: Omissions): string[] {
  const whole = diffLines(change);
  const isLongCrd = change.kind === CRD_KIND && whole.length > detail.linesPerCrd;
  omissions.add("line of CRD text", isLongCrd ? whole.length : 0, "lines of CRD text");
  const lines = isLongCrd ? (isExplained ? [] : crdLines(change)) : whole;
  const kept = omissions.keep(lines, detail.linesPerDiff, "diff line");
  omissions.add(
    "end of a long line",
    kept.filter(({ length }) => length > detail.lineLength).length,
    "ends of long lines",
  );
  const more = kept.length > 0 && kept.length < lines.length ? [`  … ${lines.length - kept.length} more lines`] : [];
  return [...kept.map((line) => shortened(line, detail.lineLength)), ...more];
}

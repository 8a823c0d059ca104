import { flatMapAsync, mapAsync } from "../../lib/collections.ts";
import { hasCause } from "../../lib/errors.ts";
import { type Finding, sortBySeverity } from "../../model/review.ts";
import type { Source, Target } from "../../model/target.ts";
import { findComparison } from "./affected.ts";
import { schemaInvalid } from "./api-server/schema-invalid.ts";
import { type ClusterComparison, compareClusters } from "./cluster/compare-clusters.ts";
import { describeWithheld, type WithheldFinding } from "./cluster/withheld.ts";
import { isDoubtful } from "./doubt.ts";
import { excuseIncompleteObject } from "./incomplete-objects.ts";
import { RULES } from "./index.ts";
import { notChecked } from "./rendering/not-checked.ts";
import type { ClusterFinding, Comparison, Diagnosis, Rule, RuleContext } from "./rule.ts";
import { environmentFrozen } from "./versions/environment-frozen.ts";

/** One draft, with the rule that made it and the target that it is about. */
interface RuleResult extends Diagnosis {
  rule: Rule;
  target: Target;
}

const DOUBT = "Nothing in git deploys this, so it is only a warning.";

/** The findings of every rule that is switched on, the most severe first. */
export async function runRules(context: RuleContext): Promise<Finding[]> {
  const { rules: settings } = context.config;
  const rules = RULES.filter(({ id }) => settings[id] !== "off");
  // One target at a time, so that the event loop can turn between targets.
  const byTarget = await mapAsync(
    context.affected,
    (comparison) => Promise.all(rules.map((rule) => runRule(rule, comparison, context))),
    1,
  );
  const results = rules.flatMap((_rule, index) => byTarget.flatMap((byRule) => byRule[index] ?? []));
  const withGuessedChart = new Set(context.affected.filter(rendersGuessedChart).map(({ target }) => target));
  const { found, withheld } = await runClusterRules(rules, context);
  const findings = dropSupersededFallbacks([...results, ...found]).map(({ rule, target, draft, problems }): Finding => {
    const setting = settings[rule.id];
    const severity = setting && setting !== "off" ? setting : (draft.severity ?? rule.severity);
    const finding = { ...draft, rule: rule.id, severity, target: target.name, targetId: target.id };
    // A freeze does not rest on the render, so it is the one error that a guessed chart leaves standing.
    if (severity === "error" && withGuessedChart.has(target) && rule !== environmentFrozen) {
      return { ...finding, severity: "warning" };
    }
    if (severity === "error" && rule === schemaInvalid && holdsPlaceholders(target, context)) {
      return { ...finding, severity: "warning" };
    }
    const isSyntaxError = problems.some((problem) => hasCause(problem, "file-malformed"));
    if (severity !== "error" || isSyntaxError || !isDoubtful(target, context)) return finding;
    return { ...finding, severity: "warning", message: `${draft.message} ${DOUBT}` };
  });
  const excused = findings.map((finding) => {
    const comparison = findComparison(finding.targetId, context);
    return comparison ? excuseIncompleteObject(finding, comparison) : finding;
  });
  return sortBySeverity([...excused, ...(settings["not-checked"] === "off" ? [] : describeWithheld(withheld))]);
}

async function runClusterRules(
  rules: readonly Rule[],
  context: RuleContext,
): Promise<{ found: RuleResult[]; withheld: WithheldFinding[] }> {
  const checkCluster = async (cluster: ClusterComparison): Promise<(ClusterFinding & { rule: Rule })[]> =>
    flatMapAsync(rules, async (rule) =>
      ((await rule.checkCluster?.(cluster, context)) ?? [])
        .map((finding) => ({ ...finding, rule: finding.isUnchecked ? notChecked : rule }))
        .filter((finding) => rules.includes(finding.rule)),
    );
  const all = (await mapAsync(compareClusters(context), checkCluster, 1)).flat();
  return {
    found: all.filter(({ unseen = [] }) => unseen.length === 0).map((finding) => ({ ...finding, problems: [] })),
    withheld: all.flatMap(({ rule, target, unseen = [] }) =>
      unseen.length > 0 ? [{ rule: rule.id, target, unseen }] : [],
    ),
  };
}

/** Whether the target is a new chart's bare defaults, which the releases that seem to deploy it may well override. */
function holdsPlaceholders({ guess, id, sources: [own] }: Target, { base, head }: RuleContext): boolean {
  if (guess !== "defaults" || own?.type !== "helm" || !("tree" in own.chart)) return false;
  const { path } = own.chart;
  const isDeployedWithValues = (source: Source): boolean =>
    source.type === "helm" && source.guessedChart?.folder.path === path && source.values.length > 0;
  const isNew = !base.listedTargets.some((old) => old.id === id);
  return isNew && head.listedTargets.some(({ sources }) => sources.some(isDeployedWithValues));
}

function rendersGuessedChart({ base, head }: Comparison): boolean {
  return [base, head].some((side) => side?.problems.some(({ scope }) => scope?.unseen === "chart"));
}

async function runRule(rule: Rule, comparison: Comparison, context: RuleContext): Promise<RuleResult[]> {
  const { target } = comparison;
  if (rule.diagnose) {
    return (await rule.diagnose(comparison, context)).map((diagnosis) => ({ ...diagnosis, rule, target }));
  }
  const drafts = (await rule.check?.(comparison, context)) ?? [];
  return drafts.map((draft) => ({ draft, problems: [], rule, target }));
}

/** The only place where one rule's finding removes another's. See `Rule.fallback`. */
function dropSupersededFallbacks(results: readonly RuleResult[]): RuleResult[] {
  const getObjectKey = ({ target, draft }: RuleResult): string => `${target.id} ${draft.resource}`;
  const specific = results.filter(({ rule }) => !rule.fallback);
  const diagnosedProblems = new Set(specific.flatMap(({ problems }) => problems));
  const errors = specific.filter(({ rule, draft }) => draft.resource && (draft.severity ?? rule.severity) === "error");
  const objectsWithErrors = new Set(errors.map(getObjectKey));
  return results.filter((result) => {
    if (!result.rule.fallback) return true;
    if (result.rule.diagnose) return !result.problems.some((problem) => diagnosedProblems.has(problem));
    return !objectsWithErrors.has(getObjectKey(result));
  });
}

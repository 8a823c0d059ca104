import { hasCause, type Position } from "../../../lib/errors.ts";
import type { Target } from "../../../model/target.ts";
import { mayNotBuildAlone, refusesAssumedVersion } from "../doubt.ts";
import type { Comparison, RuleContext, SourceProblem } from "../rule.ts";

/** Whether the change leaves a file that does not parse, even if base fails for another reason. */
function isNewlyMalformed(problem: SourceProblem, { base, changedFiles }: Comparison): boolean {
  const { file } = problem;
  const old = base?.problems ?? [];
  const isEdited =
    (file !== undefined && changedFiles.includes(file)) || old.some((other) => hasCause(other, "values-refused"));
  return (
    hasCause(problem, "file-malformed") &&
    isEdited &&
    !old.some((other) => hasCause(other, "file-malformed") && other.file === file)
  );
}

/** Whether base fails in the same source and, for a fault in one file, in the same file. */
export function failsAtBaseToo(problem: SourceProblem, comparison: Comparison): boolean {
  if (isNewlyMalformed(problem, comparison)) return false;
  return (comparison.base?.problems ?? []).some(
    (old) => old.kind === "broken" && old.fatal === problem.fatal && (old.fatal || old.file === problem.file),
  );
}

/** The chart rendered with only its default values, if this target is that chart or is declared by it. */
function findDefaultsTarget(target: Target | undefined): Target | undefined {
  if (!target || target.guess === "defaults") return target;
  return findDefaultsTarget(target.parent);
}

/** Whether the chart has environments and they all render, which suggests that nobody deploys it with only its defaults. */
export function hasWorkingEnvironments({ target, changedFiles }: Comparison, { affected, head }: RuleContext): boolean {
  const chart = findDefaultsTarget(target);
  if (!chart) return false;
  const own = head.listedTargets.filter(({ guess, id }) => guess === "files" && id.startsWith(`${chart.id}/`));
  // An Application in a chart's default render may point at a second chart, whose environments then count too.
  const others = affected.filter(
    (other) =>
      other.target.environment &&
      !findDefaultsTarget(other.target) &&
      other.changedFiles.some((path) => changedFiles.includes(path)),
  );
  const environments = new Set([...own, ...(target === chart ? [] : others.map((other) => other.target))]);
  return (
    environments.size > 0 && !affected.some((other) => environments.has(other.target) && other.status === "failed")
  );
}

/** Whether the failure may only mean that leadline guessed wrongly how the target is deployed. The author is not blamed for that. */
export function restsOnGuess(problem: SourceProblem, comparison: Comparison, context: RuleContext): boolean {
  const { target, base } = comparison;
  if (refusesAssumedVersion(target, problem, context)) return true;
  if (!base && mayNotBuildAlone(target, problem, context)) return true;
  const isFromDefaults = findDefaultsTarget(target) !== undefined;
  if (!isFromDefaults && !target.guess) return false;
  if (failsAtBaseToo(problem, comparison)) return true;
  if (isFromDefaults && hasWorkingEnvironments(comparison, context)) return problem.fatal;
  // For a new chart, nothing says yet whether its values files are used alone or layered.
  const isInNewChart = context.affected.some(
    (other) => !other.base && other.target.guess === "defaults" && target.id.startsWith(`${other.target.id}/`),
  );
  return (isFromDefaults || isInNewChart) && hasCause(problem, "values-refused") && !base;
}

/** Where a problem is reported: in its own file, or else in the target's declaration, or else at the edit that caused it. */
export async function locateProblem(
  problem: SourceProblem,
  comparison: Comparison,
  context: RuleContext,
): Promise<Position> {
  const { parent, declaration } = comparison.target;
  if (problem.file !== undefined) return { file: problem.file, line: problem.line };
  if (problem.declaredAt && parent && declaration && problem.kind === "broken") {
    return context.locate(parent, declaration, problem.declaredAt);
  }
  return context.locateCause(comparison);
}

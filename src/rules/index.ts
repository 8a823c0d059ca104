import { flatMapAsync } from "../model/collections.ts";
import { type Finding, SEVERITIES } from "../model/review.ts";
import { crdNotApplied } from "./crds/crd-not-applied.ts";
import { capabilityDependent } from "./rendering/capability-dependent.ts";
import { notChecked } from "./rendering/not-checked.ts";
import { renderFailed } from "./rendering/render-failed.ts";
import type { Rule, RuleContext } from "./rule.ts";

export const RULES: readonly Rule[] = [renderFailed, crdNotApplied, capabilityDependent, notChecked];

/** The findings of every rule that is switched on, the gravest first. */
export async function runRules(context: RuleContext): Promise<Finding[]> {
  const findings = await flatMapAsync(RULES, async (rule) => {
    const setting = context.config.rules[rule.id];
    if (setting === "off") return [];
    return flatMapAsync(context.affected, async (comparison) =>
      (await rule.check(comparison, context)).map(
        (draft): Finding => ({
          ...draft,
          rule: rule.id,
          severity: setting ?? draft.severity ?? rule.severity,
          target: comparison.target.name,
          targetId: comparison.target.id,
        }),
      ),
    );
  });
  return findings.sort((a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity));
}

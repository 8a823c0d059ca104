import { flatMapAsync } from "../model/collections.ts";
import { type Finding, gravestFirst } from "../model/review.ts";
import { RULES } from "./index.ts";
import type { RuleContext } from "./rule.ts";

/** The findings of every rule that is switched on, the gravest first. */
export async function runRules(context: RuleContext): Promise<Finding[]> {
  const { rules: settings } = context.config;
  const drafts = await flatMapAsync(
    RULES.filter(({ id }) => settings[id] !== "off"),
    (rule) =>
      flatMapAsync(context.affected, async (comparison) =>
        (await rule.check(comparison, context)).map((draft) => ({ rule, draft, target: comparison.target })),
      ),
  );
  const explained = new Set(drafts.flatMap(({ draft }) => draft.explains ?? []));
  const findings = drafts
    .filter(({ draft }) => !draft.reports || !explained.has(draft.reports))
    .map(({ rule, target, draft: { explains: _explains, reports: _reports, ...draft } }): Finding => {
      const setting = settings[rule.id];
      const severity = setting && setting !== "off" ? setting : (draft.severity ?? rule.severity);
      return { ...draft, rule: rule.id, severity, target: target.name, targetId: target.id };
    });
  return gravestFirst(findings);
}

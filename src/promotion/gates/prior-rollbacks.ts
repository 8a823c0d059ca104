import type { Git } from "../../git/command.ts";
import { flatMapAsync } from "../../lib/collections.ts";
import { code } from "../../lib/text.ts";
import { formatTime } from "../../versions/freeze.ts";
import { VersionHistory, type VersionPeriod } from "../../versions/history.ts";
import type { ServiceCatalog } from "../catalog.ts";
import { hasPlannedValues, type PromotionPlan } from "../plans/plan.ts";

/** Every promotion looks for an earlier rollback, so the search is kept short. */
const COMMITS_SEARCHED = 2200;
const VERSIONS_SEARCHED = 20;

/** A rollback that removed the version which a plan would bring back. */
export interface PriorRollback {
  service: string;
  commit: string;
  sentence: string;
}

export function findPriorRollbacks(
  plans: readonly PromotionPlan[],
  { tip }: ServiceCatalog,
  git: Git,
): Promise<PriorRollback[]> {
  const forward = plans.filter(({ restores, changes }) => !restores && changes.length > 0);
  // The search for a new version reads every one of these commits, so git lists them in one run.
  const of = { git, head: tip.revision, stages: forward.map(({ to }) => to), pageSizes: [COMMITS_SEARCHED] };
  return VersionHistory.read(of, (history) =>
    flatMapAsync(forward, async (plan) => [await findPriorRollback(plan, history)].flatMap((found) => found ?? [])),
  );
}

/** Looks at the last time that the destination had those values, since more may have happened after the rollback. */
export async function findPriorRollback(
  plan: PromotionPlan,
  history: VersionHistory,
): Promise<PriorRollback | undefined> {
  let successor: VersionPeriod | undefined;
  let seen = 0;
  for await (const period of history.listPeriods(plan.to, COMMITS_SEARCHED)) {
    if (successor && hasPlannedValues(period.values, plan)) return describeRollback(plan, successor);
    successor = period;
    seen += 1;
    if (seen > VERSIONS_SEARCHED) break;
  }
  return undefined;
}

async function describeRollback(plan: PromotionPlan, successor: VersionPeriod): Promise<PriorRollback | undefined> {
  const { isRollback, actor } = await successor.readCommit();
  if (!isRollback) return undefined;
  const what = `${code(plan.service)} ${code(plan.version)} out of ${code(plan.to.environment)}`;
  return {
    service: plan.service,
    commit: successor.commit,
    sentence: `${code(actor)} had taken ${what} at ${formatTime(successor.since)}.`,
  };
}

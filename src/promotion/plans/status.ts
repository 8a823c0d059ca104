import pLimit from "p-limit";
import { ignoreUserError } from "../../lib/errors.ts";
import type { Health } from "../../model/health.ts";
import { VersionHistory } from "../../versions/history.ts";
import type { Service } from "../../versions/services.ts";
import { readStage, type Stage } from "../../versions/stage.ts";
import { describeVersion } from "../../versions/version-label.ts";
import type { ServiceCatalog } from "../catalog.ts";
import type { Committer } from "../commit/committer.ts";
import { type BranchHistory, type ClosedGate, createBranchHistory } from "../gates/closed-gate.ts";
import { checkGates } from "../gates/gates.ts";
import { checkApproval } from "../gates/people.ts";
import { findPriorRollback } from "../gates/prior-rollbacks.ts";
import { type PromotionPlan, planPromotion } from "./plan.ts";

/** One service in one environment. */
export interface StageStatus {
  service: string;
  stage: Stage;
  version: string | undefined;
  isReadable: boolean;
  /** Undefined where the history at hand does not reach back to it. */
  arrival?: { commit: string; since: Date; by: string; isPromotion: boolean; isRollback: boolean } | undefined;
  /** How this version fares there. Undefined where no report can be read. */
  health?: Health | undefined;
  /** The last version that was reported healthy there, while this one is not. */
  lastHealthy?: string | undefined;
  /** What the previous environment has and this one does not, with the gates in its way. */
  waiting?: { plan: PromotionPlan; closedGates: ClosedGate[]; wasRolledBack: boolean } | undefined;
}

/** With many services, one file that never changes must not make `status` read all of history. */
const COMMITS_SEARCHED_FOR_MANY = 12_200;

/** Each costs a call to the forge. */
const VERSIONS_SEARCHED_FOR_HEALTH = 3;
/** Enough to parse while git works, and few enough for a forge that is asked about health. */
const STAGES_AT_ONCE = 4;

/** For `status`: the version in each stage, since when it is there, and what waits to be promoted into it. */
export function readStatuses(
  services: readonly Service[],
  isShown: (stage: Stage) => boolean,
  catalog: ServiceCatalog,
  committer: Committer,
): Promise<StageStatus[]> {
  const stages = services.flatMap((service) => service.stages.filter(isShown).map((stage) => ({ service, stage })));
  const depth = services.length > 1 ? COMMITS_SEARCHED_FOR_MANY : undefined;
  return VersionHistory.read(
    { git: committer.git, head: catalog.tree.revision, stages: services.flatMap((service) => service.stages), depth },
    async (history) => {
      const past = createBranchHistory(history, catalog, committer);
      return pLimit(STAGES_AT_ONCE).map(stages, async ({ service, stage }): Promise<StageStatus> => {
        const values = await ignoreUserError(readStage(stage));
        const version = describeVersion(values ?? null, stage.keys);
        return {
          service: service.name,
          stage,
          version,
          isReadable: values !== undefined,
          arrival: version ? await readArrival(stage, history) : undefined,
          ...(version && (await readRunning(service.name, stage, past))),
          waiting: await findWaitingVersion(service, stage, catalog, past),
        };
      });
    },
  );
}

async function readArrival(stage: Stage, history: VersionHistory): Promise<StageStatus["arrival"]> {
  for await (const { commit, since, isDated, readCommit: recorded } of history.listPeriods(stage)) {
    if (!isDated) return undefined;
    const { actor, isPromotion, isRollback } = await recorded();
    return { commit, since, by: actor, isPromotion, isRollback };
  }
  return undefined;
}

async function readRunning(
  service: string,
  stage: Stage,
  { history, readHealth }: BranchHistory,
): Promise<Pick<StageStatus, "health" | "lastHealthy">> {
  if (!readHealth) return {};
  let health: Health | undefined;
  let seen = 0;
  for await (const { commit, values } of history.listPeriods(stage)) {
    const found = await readHealth(service, stage, commit);
    if (found.state === "healthy")
      return health ? { health, lastHealthy: describeVersion(values ?? null, stage.keys) } : { health: found };
    health ??= found;
    if (++seen === VERSIONS_SEARCHED_FOR_HEALTH) break;
  }
  return { health };
}

async function findWaitingVersion(
  service: Service,
  stage: Stage,
  catalog: ServiceCatalog,
  past: BranchHistory,
): Promise<StageStatus["waiting"]> {
  const plan = await ignoreUserError(planPromotion(service, stage.environment, catalog.config));
  if (!plan || plan.changes.length === 0) return undefined;
  return {
    plan,
    wasRolledBack: (await findPriorRollback(plan, past.history)) !== undefined,
    closedGates: [...(await checkGates(plan, catalog, past)), ...checkApproval({}, [plan], catalog)],
  };
}

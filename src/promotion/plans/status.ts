import pLimit from "p-limit";
import { ignoreUserError } from "../../lib/errors.ts";
import type { Health } from "../../model/health.ts";
import { MAX_COMMITS_SEARCHED, VersionHistory } from "../../versions/history.ts";
import type { Service } from "../../versions/services.ts";
import { readStage, type Stage } from "../../versions/stage.ts";
import { describeVersion } from "../../versions/version-label.ts";
import type { ServiceCatalog } from "../catalog.ts";
import type { Committer } from "../commit/committer.ts";
import { type BranchHistory, type ClosedGate, createBranchHistory } from "../gates/closed-gate.ts";
import { checkGates } from "../gates/gates.ts";
import { checkApproval } from "../gates/people.ts";
import { findPriorRollback } from "../gates/prior-rollbacks.ts";
import { type HistoryAnswer, HistoryCache } from "./history-cache.ts";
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
  const depth = services.length > 1 ? COMMITS_SEARCHED_FOR_MANY : MAX_COMMITS_SEARCHED;
  return VersionHistory.read(
    { git: committer.git, head: catalog.tree.revision, stages: services.flatMap((service) => service.stages), depth },
    async (history) => {
      const past = createBranchHistory(history, catalog, committer);
      const cache = new HistoryCache(history, catalog.tree.revision, committer);
      const statuses = await pLimit(STAGES_AT_ONCE).map(stages, async ({ service, stage }): Promise<StageStatus> => {
        const values = await ignoreUserError(readStage(stage));
        const version = describeVersion(values ?? null, stage.keys);
        return {
          service: service.name,
          stage,
          version,
          isReadable: values !== undefined,
          arrival: version
            ? await cache.getOrSearch(stage, `arrival ${depth}`, () => searchArrival(stage, history, depth))
            : undefined,
          ...(version && (await readRunning(service.name, stage, past))),
          waiting: await findWaitingVersion(service, stage, catalog, past, cache),
        };
      });
      await cache.save();
      return statuses;
    },
  );
}

async function searchArrival(
  stage: Stage,
  history: VersionHistory,
  depth: number,
): Promise<HistoryAnswer<StageStatus["arrival"]>> {
  const { value: period } = await history.listPeriods(stage).next();
  if (!period?.isDated) return { value: undefined, commitsLeft: Number.POSITIVE_INFINITY };
  const { commit, since, position } = period;
  const { actor, isPromotion, isRollback } = await period.readCommit();
  return { value: { commit, since, by: actor, isPromotion, isRollback }, commitsLeft: depth - position - 1 };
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
  cache: HistoryCache,
): Promise<StageStatus["waiting"]> {
  const plan = await ignoreUserError(planPromotion(service, stage.environment, catalog.config));
  if (!plan || plan.changes.length === 0) return undefined;
  return {
    plan,
    wasRolledBack: await cache.getOrSearch(stage, `rollback ${plan.digest}`, async () => {
      const isFound = (await findPriorRollback(plan, past.history)) !== undefined;
      // With any new commit, a rollback may fall out of the search's reach.
      return { value: isFound, commitsLeft: isFound ? 0 : Number.POSITIVE_INFINITY };
    }),
    closedGates: [...(await checkGates(plan, catalog, past)), ...checkApproval({}, [plan], catalog)],
  };
}

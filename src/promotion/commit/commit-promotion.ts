import { mayOutdateReview, readBranchChanges } from "../../git/branch-changes.ts";
import { flatMapAsync, groupBy, unique } from "../../lib/collections.ts";
import type { FileTree } from "../../model/files.ts";
import type { Review } from "../../model/review.ts";
import { VersionHistory } from "../../versions/history.ts";
import type { ServiceCatalog } from "../catalog.ts";
import { type ClosedGate, createBranchHistory } from "../gates/closed-gate.ts";
import { checkGates } from "../gates/gates.ts";
import { checkApproval, checkRights } from "../gates/people.ts";
import { findPriorRollbacks, type PriorRollback } from "../gates/prior-rollbacks.ts";
import { checkReview } from "../gates/review.ts";
import { assertNotSuperseded, type Timing } from "../gates/superseded.ts";
import { prepareCommit, reviewEditedTree, reviewPlans } from "../plans/pending-commit.ts";
import { digestPlans, type PromotionPlan } from "../plans/plan.ts";
import type { HeldBack, PromotionRequest } from "../requests/request.ts";
import { type CommitDecision, type Committed, commitOnce, isCommittedDirectly } from "./commit-once.ts";
import type { Committer } from "./committer.ts";
import { formatPromotionMessage } from "./message.ts";

/** A promotion or a rollback, with what is needed to plan it again on each attempt. */
export interface CommitRequest extends Omit<PromotionRequest, "services" | "version" | "digest" | "heldBack"> {
  /** The merge request, chat channel or CI job that the commit's trailer names. */
  thread: string;
  timing?: Timing | undefined;
  /** Why a rollback is made. */
  reason?: string | undefined;
  /** Throws a `UserError` if the request does not fit that state of the branch. */
  plan(catalog: ServiceCatalog): Promise<Planned>;
}

export interface Planned {
  /** Includes the plans that change nothing. */
  plans: PromotionPlan[];
  /** The members of a set that stay out. */
  heldBack?: readonly HeldBack[] | undefined;
}

/** What the gates and the review make of some plans. */
export interface Assessment extends Planned {
  closedGates: ClosedGate[];
  review?: Review | undefined;
  priorRollbacks?: PriorRollback[] | undefined;
  /** The branch's tree with the promotion in it. Set once the gates have let it through. */
  after?: FileTree;
}

type Reviewer = (plans: readonly PromotionPlan[], after: FileTree, catalog: ServiceCatalog) => Promise<Review>;

/** Checks rights, values and gates against the branch's head, and commits if all are in order. */
export function commitPromotion(request: CommitRequest, committer: Committer): Promise<Committed<Assessment>> {
  const review = createReusingReviewer(committer);
  return commitOnce(committer, request.id, (catalog) => decideCommit(request, catalog, committer, review));
}

async function decideCommit(
  request: CommitRequest,
  catalog: ServiceCatalog,
  committer: Committer,
  reviewCommit: Reviewer,
): Promise<CommitDecision<Assessment>> {
  const { force, timing } = request;
  const missingRights = await checkRights(request, request.environment, catalog, committer);
  const { plans, heldBack } = await request.plan(catalog);
  const changing = selectChanging(plans);
  const [first, ...others] = changing;
  if (!first) return { result: { plans, closedGates: [] } };

  if (timing) await assertNotSuperseded(timing, changing, catalog, committer.git);
  const [planGates, priorRollbacks] = await Promise.all([
    checkPlanGates(plans, catalog, committer).then(dropRepeats),
    findPriorRollbacks(plans, catalog, committer.git),
  ]);
  const closedGates = [...missingRights, ...planGates, ...checkPriorRollbacks(priorRollbacks, request.despite)];
  if (isBlocked(closedGates, force)) return { result: { plans, closedGates } };

  const { files, tree: after } = await prepareCommit(changing, catalog.tree);
  const review = await reviewCommit(plans, after, catalog);
  closedGates.push(...(await checkReview(review, changing, catalog, committer)));
  // Nobody is asked to approve a promotion that another gate refuses.
  if (closedGates.length === 0 || force) closedGates.push(...checkApproval(request, changing, catalog));
  const assessment = { plans, heldBack, closedGates, review, priorRollbacks };
  if (isBlocked(closedGates, force)) return { result: assessment };

  const edits = files.map(({ path, blobId }) => ({ path, before: blobId, after: after.getFile(path)?.id }));
  const gates = unique(closedGates.map(({ gate }) => gate));
  const message = formatPromotionMessage([first, ...others], {
    ...request,
    heldBack,
    actor: request.actor.name,
    askedAt: timing?.askedAt,
    approver: request.approver?.name,
    forced: force ? { reason: force, gates, signature: committer.signForced?.(edits) } : undefined,
  });
  // One commit goes one way, so a group needs a merge request if any member does.
  const { to } = changing.find((plan) => !isCommittedDirectly(plan.to.environment, catalog.config)) ?? first;
  return { result: { ...assessment, after }, edit: { files, message, environment: to.environment } };
}

/**
 * Reuses the last review while the branch has changed none of its inputs. On a busy branch, a promotion that was reviewed
 * again after every lost race might never win one.
 */
function createReusingReviewer(committer: Committer): Reviewer {
  let last: { revision: string; digest: string; review: Review } | undefined;
  return async (plans, after, catalog) => {
    const { revision } = catalog.tree;
    const digest = digestPlans(plans);
    if (last?.digest === digest && last.review.inputs) {
      const branchChanges = await readBranchChanges(committer.git, last.revision, revision);
      if (branchChanges && !mayOutdateReview(branchChanges, last.review.inputs)) return last.review;
    }
    last = { revision, digest, review: await reviewEditedTree(plans, after, catalog, committer) };
    return last.review;
  };
}

/**
 * Checks every gate and commits nothing, for a dry run or a hold. `isMerged` is false while the source's values are only
 * in an open merge request.
 */
export async function assessPromotion(
  plans: PromotionPlan[],
  catalog: ServiceCatalog,
  committer: Committer,
  isMerged: boolean,
): Promise<Assessment> {
  const changing = selectChanging(plans);
  if (changing.length === 0) return { plans, closedGates: [] };
  // Git reads the history while the review renders. If that fails, the `await` below throws.
  const findingRollbacks = findPriorRollbacks(plans, catalog, committer.git);
  findingRollbacks.catch(() => undefined);
  const review = await reviewPlans(changing, catalog, committer);
  const planGates = await checkPlanGates(plans, catalog, committer, isMerged);
  return {
    plans,
    review,
    priorRollbacks: await findingRollbacks,
    closedGates: [...dropRepeats(planGates), ...(await checkReview(review, changing, catalog, committer))],
  };
}

/** `--force` passes every gate but a stale digest, where the commit would not deploy what it says. */
export function isBlocked(closedGates: readonly ClosedGate[], force: string | undefined): boolean {
  return closedGates.some(({ gate }) => !force || gate === "digest");
}

export function selectChanging(plans: readonly PromotionPlan[]): PromotionPlan[] {
  return plans.filter(({ changes }) => changes.length > 0);
}

/** The gates that do not depend on who asks, nor on a review, each with the service that it stops. */
export function checkPlanGates(
  plans: readonly PromotionPlan[],
  catalog: ServiceCatalog,
  committer: Committer,
  isMerged = true,
): Promise<(ClosedGate & { service: string })[]> {
  const stages = plans.flatMap(({ from }) => from ?? []);
  return VersionHistory.read({ git: committer.git, head: catalog.tree.revision, stages }, (history) =>
    flatMapAsync(selectChanging(plans), async (plan) => {
      const closedGates = await checkGates(
        plan,
        catalog,
        isMerged ? createBranchHistory(history, catalog, committer) : undefined,
      );
      return closedGates.map((closedGate) => ({ ...closedGate, service: plan.service }));
    }),
  );
}

/** A freeze stops every service with the same sentence. */
function dropRepeats(closedGates: readonly ClosedGate[]): ClosedGate[] {
  return [...groupBy(closedGates, ({ message }) => message).values()].map(([first]) => first);
}

function checkPriorRollbacks(
  priorRollbacks: readonly PriorRollback[],
  despite: CommitRequest["despite"],
): ClosedGate[] {
  return priorRollbacks
    .filter(({ commit }) => despite && !despite.includes(commit))
    .map(({ sentence }) => ({
      gate: "rolled-back",
      message: `${sentence} To bring it back, ask again with the \`promote\` command.`,
    }));
}

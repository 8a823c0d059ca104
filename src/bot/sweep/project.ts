import type { Forge, ListedRequest, Project, ProjectRef } from "../../forges/forge.ts";
import { type BranchChanges, mayOutdateReview, readBranchChanges } from "../../git/branch-changes.ts";
import { GitError } from "../../git/command.ts";
import { getOrCreate } from "../../lib/collections.ts";
import { getErrorMessage } from "../../lib/errors.ts";
import { BotThread } from "../comments/thread.ts";
import { isPermanent } from "../job-context.ts";
import { ProjectMirror } from "../project-mirror.ts";
import { formatApprovers } from "../proposals/approvers.ts";
import { getRequestKey } from "../queue/keys.ts";
import { readJobSubject } from "../queue/subject.ts";
import type { SweepRun, TrackedRequest } from "./run.ts";
import { RECENT_MS, sweepThread } from "./thread.ts";

const DAY_MS = 24 * 3600_000;
/** An open merge request that has been idle for longer than this gets no first comment from a sweep. */
const MAX_IDLE_MS = 3 * DAY_MS;
/**
 * A press need not change a merge request's `updatedAt`, so this many unchanged threads with a button are read anyway.
 */
const WATCHED_THREADS = 10;
const CALLS = { listing: 4, review: 8 };

/** Finds and queues what lost webhooks left undone in one repository. Returns when a merge request last changed. */
export async function sweepProject(
  forge: Forge,
  ref: ProjectRef,
  endedSince: Date,
  run: SweepRun,
): Promise<{ lastActivity: number }> {
  const { requestState, queues, serves } = run.context;
  run.callsLeft -= CALLS.listing;
  const project = await forge.open(ref);
  const requests = serves(project.ref) ? await project.listRequests(endedSince) : [];
  run.callsLeft -= Math.floor(requests.length / 50);
  // The queue is read after the listing and before the stored state, so that a job which ends meanwhile shows in the
  // queue or in the state.
  const busy = new Set((await queues.listUnfinished()).map((data) => readJobSubject(data).requestKey));
  const idle = await Promise.all(
    requests
      .filter(({ number }) => !busy.has(getRequestKey({ project: ref, number })))
      .sort((a, b) => b.updatedAt.getTime() - a.updatedAt.getTime())
      .map((listed) => loadTrackedRequest(project.ref, listed, run)),
  );

  const watched = idle
    .filter((tracked) => isSettled(tracked) && tracked.seen?.hasButtons && getIdleMs(tracked) < MAX_IDLE_MS)
    .sort((a, b) => (a.seen?.readAt ?? 0) - (b.seen?.readAt ?? 0))
    .slice(0, WATCHED_THREADS);
  const current: TrackedRequest[] = [];
  await visitWithinBudget(idle, run, async (tracked) => {
    if (!isSettled(tracked) || watched.includes(tracked)) {
      const botThread = new BotThread(forge, project, tracked.ref, tracked.context);
      tracked.seen = await sweepThread(botThread, tracked, run);
      await requestState.recordThreadState(tracked.ref, tracked.seen);
    }
    if (await holdsOthersCheck(tracked, requests)) {
      run.callsLeft -= CALLS.review;
      await tracked.context.queues.addEnded(tracked.ref);
      tracked.context.metrics.recovered.inc({ what: "ended" });
    }
    if (lacksReview(tracked)) await queueReviewWithBackoff(tracked, "review", run);
    else if (await hasOtherApprovers(project, tracked, run)) await queueReviewWithBackoff(tracked, "approval", run);
    // A thread with a ticked box is left alone: a new summary would clear the box before anyone is told.
    else if (tracked.listed.state === "open" && tracked.reviewed && !tracked.seen?.ticks.length) current.push(tracked);
  });
  if (current.length > 0 && run.callsLeft > 0) await reviewMovedTargets(project, current, run);
  return { lastActivity: requests.reduce((last, { updatedAt }) => Math.max(last, updatedAt.getTime()), 0) };
}

/**
 * Visits requests until the call budget is spent. A permanent error in one, such as a locked thread, does not stop the
 * others.
 */
async function visitWithinBudget(
  requests: readonly TrackedRequest[],
  run: SweepRun,
  visit: (tracked: TrackedRequest) => Promise<void>,
): Promise<void> {
  for (const tracked of requests) {
    if (run.callsLeft <= 0) return;
    await visit(tracked).catch((error) => {
      if (!isPermanent(error) && !(error instanceof GitError)) throw error;
      tracked.context.log.warn({ cause: getErrorMessage(error) }, "merge request not swept");
    });
  }
}

async function loadTrackedRequest(
  project: ProjectRef,
  listed: ListedRequest,
  { context, delivery }: SweepRun,
): Promise<TrackedRequest> {
  const ref = { project, number: listed.number };
  const log = context.log.child({ repository: project.path, request: listed.number });
  const [reviewed, seen] = await Promise.all([
    context.requestState.readReview(ref),
    context.requestState.readThreadState(ref),
  ]);
  return {
    ref,
    listed,
    reviewed,
    seen,
    context: { ...context, log, queues: context.queues.withTrace({ delivery, log }) },
  };
}

function getIdleMs({ listed }: TrackedRequest): number {
  return Date.now() - listed.updatedAt.getTime();
}

function isSettled({ listed, seen }: TrackedRequest): boolean {
  return seen?.settledAt === listed.updatedAt.getTime();
}

/**
 * Whether a request ended without a webhook, so that its verdict may still show on an open request with the same head.
 */
async function holdsOthersCheck(
  { ref, listed, context }: TrackedRequest,
  requests: readonly ListedRequest[],
): Promise<boolean> {
  if (listed.state === "open" || !requests.some(({ state, head }) => state === "open" && head === listed.head))
    return false;
  return (await context.requestState.readVerdicts(ref.project, listed.head)).has(ref.number);
}

/** Whether the approvals of a promotion's open request have changed since its review. */
async function hasOtherApprovers(
  project: Project,
  { listed, reviewed }: TrackedRequest,
  run: SweepRun,
): Promise<boolean> {
  if (listed.state !== "open" || reviewed?.approvers === undefined) return false;
  run.callsLeft -= 1;
  return formatApprovers(await project.listApprovers(listed.number)) !== reviewed.approvers;
}

function lacksReview(tracked: TrackedRequest): boolean {
  const { listed, reviewed, seen } = tracked;
  if (listed.state === "closed") return false;
  if (reviewed) return reviewed.head !== listed.head || reviewed.targetBranch !== listed.targetBranch;
  if (seen?.summary === "outdated") return true;
  if (listed.state === "merged") return seen?.summary === "none" && getIdleMs(tracked) < RECENT_MS;
  // A current summary is reviewed again to learn which files it depends on. Editing it notifies nobody.
  return seen?.summary === "current" || getIdleMs(tracked) < MAX_IDLE_MS;
}

/** Queues a review. For a review that keeps failing, the wait between attempts doubles. */
async function queueReviewWithBackoff(
  { ref, listed, reviewed, seen, context }: TrackedRequest,
  why: string,
  run: SweepRun,
): Promise<void> {
  const what = `${listed.head} ${reviewed?.at}`;
  const { times, at } = seen?.asked?.what === what ? seen.asked : { times: 0, at: 0 };
  if (times > 0 && Date.now() < at + Math.min(DAY_MS, 2 ** times * run.timing.sweepEveryMs)) return;
  run.callsLeft -= CALLS.review;
  await context.queues.addReview(ref);
  context.metrics.recovered.inc({ what: why });
  if (seen)
    await context.requestState.recordThreadState(ref, { ...seen, asked: { what, times: times + 1, at: Date.now() } });
}

/**
 * Queues a review where the target branch has changed the review's inputs. Uses only git, which no forge counts against
 * its API rate limit.
 */
async function reviewMovedTargets(project: Project, requests: readonly TrackedRequest[], run: SweepRun): Promise<void> {
  const { requestState, tools } = run.context;
  const mirror = await ProjectMirror.open(project, project.ref, tools);
  const tips = new Map<string, Promise<string>>();
  const movements = new Map<string, Promise<BranchChanges | undefined>>();
  try {
    const longestAgoFirst = requests.toSorted((a, b) => (a.reviewed?.at ?? 0) - (b.reviewed?.at ?? 0));
    await visitWithinBudget(longestAgoFirst, run, async (tracked) => {
      const { ref, reviewed, seen } = tracked;
      if (!reviewed) return;
      const { tip: from, inputs, targetBranch } = reviewed;
      const tip = await getOrCreate(tips, targetBranch, () => mirror.fetchTip(targetBranch));
      const span = `${from} ${tip}`;
      if (!from) await requestState.recordReview(ref, { ...reviewed, tip });
      if (!from || from === tip || seen?.unmoved === `${reviewed.at} ${tip}`) return;
      const movement = await getOrCreate(movements, span, () => readBranchChanges(mirror.repository.git, from, tip));
      if (!movement || !inputs || mayOutdateReview(movement, inputs))
        await queueReviewWithBackoff(tracked, "moved-target", run);
      else if (seen) await requestState.recordThreadState(ref, { ...seen, unmoved: `${reviewed.at} ${tip}` });
    });
  } finally {
    await mirror.close();
  }
}

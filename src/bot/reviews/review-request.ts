import { ForgeError, type MergeRequest, type RequestRef } from "../../forges/forge.ts";
import { readForgeHunks } from "../../git/hunks.ts";
import type { MergeSides } from "../../git/merge.ts";
import { getErrorMessage } from "../../lib/errors.ts";
import { failsCheck } from "../../model/review.ts";
import { listLiveHolds } from "../../promotion/holds/records.ts";
import { formatHtmlReport } from "../../report/html/index.ts";
import { loadReviewConfig } from "../../review/pipeline/review.ts";
import { CommitCheck, type SetCheck } from "../checks/commit-check.ts";
import { withRunningNotice } from "../checks/running.ts";
import { addPreviews } from "../commands/thread-context.ts";
import { applyAcks } from "../comments/acks.ts";
import { readProgress } from "../comments/progress.ts";
import { buildPromotionSection, type PromotionSection } from "../comments/promotion-section.ts";
import { publishFailure, publishReview } from "../comments/publish.ts";
import type { BotThread } from "../comments/thread.ts";
import { followMerge, listDeployedTargets } from "../follow/merges.ts";
import { isPermanent, type JobContext, withOpenRequest } from "../job-context.ts";
import { createForgeCommitter, reviewWithGrants } from "../project.ts";
import type { ProjectMirror } from "../project-mirror.ts";
import { listAskers, readApproverGate } from "../proposals/approvers.ts";
import { stopOutdatedAutoMerge } from "../proposals/stop-auto-merge.ts";
import type { ReviewState } from "../queue/request-state.ts";
import { isSkippedFork, SKIPPED_FORK_CHECK } from "./forks.ts";
import { readFreezesId } from "./freezes.ts";

/** A merge request while a job has it open. */
interface OpenRequest {
  ref: RequestRef;
  request: MergeRequest;
  botThread: BotThread;
  mirror: ProjectMirror;
  setCheck: SetCheck;
}

/** `superseded` means that the head, the target branch or a hold changed during the review, so no comment was written. */
type ReviewOutcome = { state: "superseded" } | { state: "published"; promotions: PromotionSection | undefined };

/** Reviews a merge request at its current head, and publishes the comments and the check, or else why the review failed. */
export function reviewRequest(ref: RequestRef, context: JobContext): Promise<void> {
  let reviewedHead: string | undefined;
  return withOpenRequest(
    ref,
    context,
    async (botThread, mirror) => {
      const request = await botThread.thread.getRequest();
      if (request.state === "closed") return;
      reviewedHead = request.head;
      await stopOutdatedAutoMerge({ ref, request, botThread }, false, context);
      const setCheck = bindCheck(botThread, ref, request, context);
      if (await isSkippedFork(request, mirror, context)) {
        await setCheck(SKIPPED_FORK_CHECK);
        const { head, targetBranch } = request;
        return context.requestState.recordReview(ref, { head, targetBranch, inputs: [] });
      }
      // Git fetches while the forge is told. The job waits for git even if telling fails.
      const fetching = mirror.fetchMergeSides(request);
      const fetched = fetching.catch(() => undefined);
      const outcome = await withRunningNotice(botThread, request.head, setCheck, () =>
        reviewAndPublish({ ref, request, botThread, mirror, setCheck }, fetching, context),
      ).finally(() => fetched);
      if (outcome.state === "superseded") {
        context.log.info({ head: request.head }, "overtaken");
        // The newer push has queued a review too, unless its webhook was lost.
        await context.queues.addReview(ref);
        return;
      }
      // Each preview is another review, so previews come last and do not delay the summary.
      const { promotions } = outcome;
      if (promotions) await addPreviews(botThread, promotions.previewKey, promotions.previews, context);
    },
    async (botThread, cause, error) => {
      const request = await botThread.thread.getRequest();
      const { head, targetBranch, state } = request;
      const isSuperseded = reviewedHead !== undefined && reviewedHead !== head;
      if (state === "closed" || isSuperseded) return;
      await publishFailure(botThread, head, cause, { setCheck: bindCheck(botThread, ref, request, context) });
      // The sweep retries a request that has no recorded review, which helps only if the cause can go away.
      const mayBeTemporary = context.isLastAttempt || error instanceof ForgeError;
      if (mayBeTemporary) await context.requestState.forgetReview(ref);
      else await context.requestState.recordReview(ref, { head, targetBranch, inputs: [] });
    },
  );
}

function bindCheck(botThread: BotThread, ref: RequestRef, request: MergeRequest, context: JobContext): SetCheck {
  return (check) => new CommitCheck(botThread, ref.number, context).set(request, check);
}

async function reviewAndPublish(
  open: OpenRequest,
  fetching: Promise<MergeSides>,
  context: JobContext,
): Promise<ReviewOutcome> {
  const { ref, request, botThread, mirror, setCheck } = open;
  const { thread, project } = botThread;
  const comments = await thread.listComments();
  const records = botThread.parseRecords(comments);
  // A push may have changed a version that is held.
  if (listLiveHolds(records).length > 0) await context.queues.addSettle(ref);
  const listsServices = request.targetBranch === project.defaultBranch;
  const sides = fetching.then((fetched) => ({ ...fetched, listsServices }));
  // Git reads the commits during the review. If that fails, the `await` below throws.
  const findingAskers = fetching.then(({ tip }) => listAskers(project, request, mirror.repository.git, tip.revision));
  findingAskers.catch(() => undefined);
  const result = applyAcks(await reviewWithGrants(project, mirror, request, sides, {}, context), records);
  const trees = await fetching;
  context.log.info({ head: result.head, targets: result.targets.length, findings: result.findings.length }, "reviewed");
  if (failsCheck(result)) await stopOutdatedAutoMerge(open, true, context);

  const promotions =
    request.targetBranch === project.defaultBranch
      ? await buildPromotionSection(
          result,
          { ...trees, merged: request.state === "merged" },
          (await loadReviewConfig(trees)).config,
          botThread,
          createForgeCommitter(project, mirror, context, request.fromFork),
          readProgress(botThread, comments),
        )
      : undefined;
  const gate = await readApproverGate(project, ref.number, await findingAskers);
  const isPublished = await publishReview(botThread, {
    review: gate.hold ? { ...result, notices: [`${gate.hold.title}.`, ...result.notices] } : result,
    offers: promotions ?? { markdown: "", buttons: [] },
    storeReport: () =>
      context.reports.save(botThread.key, request.head, botThread.forge.signingSecrets[0], () =>
        botThread.redact(formatHtmlReport(result, context.templates, project.getFilesUrl)),
      ),
    setCheck: (check) => setCheck(check.state === "failure" ? check : { ...check, ...gate.hold }),
    readHunks: (path) => readForgeHunks(mirror.repository.git, trees.base.revision, request.head, path),
    isCurrent: async (now) => botThread.hasSameRecords(comments, now) && botThread.isUnchanged(request),
    onInlineFailure: (error) => {
      if (!isPermanent(error) && !context.isLastAttempt) throw error;
      // The summary has every finding, so "could not review" must not replace it.
      context.log.warn({ cause: getErrorMessage(error) }, "no inline comments");
    },
  });
  if (!isPublished) return { state: "superseded" };
  const recorded = { inputs: result.inputs, approvers: gate.approvers, targets: listDeployedTargets(result) };
  await recordReview(open, trees.tip.revision, recorded, context);
  await followMerge(ref, request, project, context);
  return { state: "published", promotions };
}

/** Records what the review depends on, so that a later push to the target branch repeats it only if needed. */
async function recordReview(
  { ref, request, botThread, mirror }: OpenRequest,
  tip: string,
  dependencies: Pick<ReviewState, "inputs" | "approvers" | "targets">,
  { requestState, queues }: JobContext,
): Promise<void> {
  const { head, targetBranch } = request;
  const { project } = botThread;
  const freezes = await readFreezesId(mirror.repository.git, tip);
  await requestState.recordReview(ref, { head, targetBranch, tip, freezes, ...dependencies });
  if (targetBranch !== project.defaultBranch) return;
  // If a freeze changed during this review, its job ran before this record existed and must run again.
  const latestFreezes = await requestState.readFreezes(project.ref);
  if (latestFreezes !== undefined && latestFreezes !== freezes) await queues.addFreezes(project.ref);
}

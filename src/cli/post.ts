import { join, resolve } from "node:path";
import { FORK_NOTICE } from "../bot/cluster-access.ts";
import { isRedactable } from "../bot/comments/markers.ts";
import { publishFailure, publishReview } from "../bot/comments/publish.ts";
import { BotThread } from "../bot/comments/thread.ts";
import { ProjectMirror } from "../bot/project-mirror.ts";
import { createUserDownloadPolicy } from "../charts/download-policy.ts";
import { Fetcher } from "../charts/fetcher.ts";
import { type CiJob, readCiJob } from "../config/ci-job.ts";
import { readOperationSettings } from "../config/operation-settings.ts";
import type { Settings } from "../config/settings.ts";
import { createCiForge } from "../forges/ci.ts";
import { ForgeError, type MergeGroup, type MergeRequest } from "../forges/forge.ts";
import { normalizeGitAddress } from "../git/address.ts";
import { trimCache } from "../git/cache-cleanup.ts";
import type { Git } from "../git/command.ts";
import { readForgeHunks } from "../git/hunks.ts";
import { openClone } from "../git/local.ts";
import type { MergeSides } from "../git/merge.ts";
import type { GitSources } from "../git/repositories.ts";
import { digest } from "../lib/digest.ts";
import { withScratchFolder } from "../lib/disk.ts";
import { getErrorMessage, ProblemError, UserError } from "../lib/errors.ts";
import type { Review } from "../model/review.ts";
import { stripControlCharacters } from "../report/escape.ts";
import type { Templates } from "../report/templates.ts";
import type { Kubeconfigs } from "../review/pipeline/clusters.ts";
import { type LocalOptions, openOtherRepository } from "./local-repository.ts";

type PostOptions = LocalOptions & { kubeconfig?: Kubeconfigs };

/** Reviews, prints the result and sets the exit code. */
export type Reviewer = (trees: MergeSides, git: GitSources, kubeconfigs: Kubeconfigs | undefined) => Promise<Review>;

/** Reviews the merge request of this CI job, and comments on it as the bot would. */
export async function reviewAndPost(
  options: PostOptions,
  settings: Settings,
  templates: Templates,
  reviewer: Reviewer,
): Promise<void> {
  const job = readCiJob(settings.env);
  const { maxCacheBytes } = readOperationSettings(settings.env);
  const forge = createCiForge(job);
  const ref = { project: { forge: job.forge, ...job.project }, number: job.number };
  let mirror: ProjectMirror | undefined;
  let fromFork = false;
  let reviewed = false;
  try {
    const project = await forge.open(ref.project);
    const botThread = new BotThread(forge, project, ref, {
      templates,
      redact: settings.learnedSecrets.createRedactor([job.token], isRedactable),
      // Jobs share no lock; the recipes have CI run one at a time.
      locks: { withLock: (_name, work) => work() },
    });
    const request = { ...(await botThread.thread.getRequest()), head: job.head };
    fromFork = request.fromFork;
    // The job's checkout is not used, because it is shallow and may be a trial merge.
    mirror = await ProjectMirror.open(project, ref.project, { settings }, true);
    if (job.group) {
      // The summary is about the request alone, so a merge queue's review only decides the job.
      await reviewRequest(request, mirror, options, settings, reviewer, job.group);
      return;
    }
    const { git } = mirror.repository;
    const { review, base } = await reviewRequest(request, mirror, options, settings, reviewer).catch(async (error) => {
      if (!(await botThread.isUnchanged(request)))
        throw new UserError(`${job.head.slice(0, 7)} could not be reviewed, and a newer push has replaced it.`);
      const isPublic = error instanceof UserError || error instanceof ProblemError;
      const cause = isPublic ? error.message : "Something went wrong; the job's log has the cause.";
      await publishFailure(botThread, job.head, cause, { inCi: true }).catch((failure) =>
        printNotice(getErrorMessage(failure)),
      );
      throw error;
    });
    reviewed = true;
    const posted = await publishReview(botThread, {
      review,
      offers: { markdown: "", buttons: [] },
      readHunks: (path) => readForgeHunks(git, base, job.head, path),
      isCurrent: () => botThread.isUnchanged(request),
      onInlineFailure: (error) => printNotice(`No inline comments: ${getErrorMessage(error)}`),
    });
    if (!posted) printNotice(`Nothing was posted, because ${job.head.slice(0, 7)} is no longer the newest push.`);
  } catch (error) {
    if (!(error instanceof ForgeError)) throw error;
    // No setting gives a fork's job write access, so the review's verdict stays the exit code.
    const hasReadOnlyToken = fromFork && job.forge === "github" && isForbidden(error);
    if (!reviewed || !hasReadOnlyToken) throw new UserError(explainForgeError(error, job));
    printNotice(
      "Nothing was posted, because GitHub gives a fork's job a read-only token. The review is printed above.",
    );
  } finally {
    await mirror?.close();
    // CI carries the cache from job to job, and nothing else there would ever shrink it.
    await trimCache(settings.cacheFolder, maxCacheBytes, settings.env).catch((error) =>
      printNotice(`The cache was not trimmed: ${getErrorMessage(error)}`),
    );
  }
}

/** Other repositories and charts are read as `leadline review` reads them anywhere. */
function reviewRequest(
  request: MergeRequest,
  mirror: ProjectMirror,
  options: PostOptions,
  settings: Settings,
  reviewer: Reviewer,
  group?: MergeGroup,
): Promise<{ review: Review; base: string }> {
  return withScratchFolder(async (scratch) => {
    const mapped = new Map<string, Git>();
    for (const { url, folder } of options.mapRepo) {
      const clone = await openClone(resolve(folder), settings.env, join(scratch, digest(folder)), "--map-repo");
      mapped.set(normalizeGitAddress(url), clone);
    }
    const trees = await (group ? mirror.fetchMergeGroup(request, group) : mirror.fetchMergeSides(request));
    if (request.fromFork && options.kubeconfig) trees.notices.push(FORK_NOTICE);
    const git = mirror.createSources(request.targetBranch, {
      openOther: (url) => openOtherRepository(url, mapped.get(normalizeGitAddress(url)), options, settings),
      fetcher: new Fetcher(settings, createUserDownloadPolicy(options.offline === true)),
    });
    const review = await reviewer(trees, git, request.fromFork ? undefined : options.kubeconfig).finally(() =>
      git.close(),
    );
    return { review, base: trees.base.revision };
  });
}

function isForbidden({ status, kind }: ForgeError): boolean {
  return status === 403 && kind === "refused";
}

function explainForgeError(error: ForgeError, { forge }: CiJob): string {
  if (!isForbidden(error) && error.status !== 404) return error.message;
  return forge === "github"
    ? `GitHub refused the job's token (${error.status}). Give the job the permissions \`contents: read\` and \`pull-requests: write\`.`
    : `${error.message}. LEADLINE_GITLAB_TOKEN needs the scope \`api\`, and at least the role Reporter in this project.`;
}

function printNotice(message: string): void {
  process.stderr.write(`leadline: ${stripControlCharacters(message)}\n`);
}

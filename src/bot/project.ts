import type { Forge, MergeRequest, Project } from "../forges/forge.ts";
import type { ForcedFile, MergeSides } from "../git/merge.ts";
import type { ClusterAssumptions } from "../kubernetes/profile.ts";
import { getErrorMessage } from "../lib/errors.ts";
import type { Review } from "../model/review.ts";
import type { Committer } from "../promotion/commit/committer.ts";
import { createInspector, type SourceOpener } from "../promotion/inspector.ts";
import { reviewMerge } from "../review/pipeline/review.ts";
import { FREEZE_FOLDER } from "../versions/freeze.ts";
import { selectGrantedClusters } from "./cluster-access.ts";
import { createUnreadableError } from "./commands/run.ts";
import { signForcedFiles, verifyForcedFile } from "./forced-signature.ts";
import { getForge, type JobContext } from "./job-context.ts";
import { ProjectMirror } from "./project-mirror.ts";
import { startAutoMerge } from "./proposals/auto-merge.ts";
import { getProjectKey } from "./queue/keys.ts";

/**
 * Reviews two revisions with the sources and live clusters that the operator grants the repository. While they are
 * still being fetched, the sources of the repository's last review are asked for their refs.
 */
export async function reviewWithGrants(
  project: Project,
  mirror: ProjectMirror,
  request: Pick<MergeRequest, "targetBranch" | "fromFork">,
  fetching: MergeSides | Promise<MergeSides>,
  assumed: ClusterAssumptions,
  context: JobContext,
): Promise<Review> {
  const { grants, clusters, tools, recentSources } = context;
  const key = getProjectKey(project.ref);
  const { signingSecrets } = getForge(project.ref.forge, context);
  const forceProof = {
    isAlwaysNeeded: request.fromFork,
    verify: (file: ForcedFile, signatures: string) => verifyForcedFile(file, signatures, key, signingSecrets),
  };
  const { kubeconfigs, notices } = selectGrantedClusters(request, project, clusters);
  const git = mirror.createGrantedSources(request.targetBranch, grants);
  try {
    git.openAhead(recentSources.get(key) ?? []);
    const sides = await fetching;
    const trees = {
      ...sides,
      commits: sides.commits && { ...sides.commits, forceProof },
      notices: [...sides.notices, ...notices],
    };
    const review = await reviewMerge({ trees, git, assumed, kubeconfigs }, tools);
    recentSources.set(key, git.listOtherUrls());
    return review;
  } finally {
    await git.close();
  }
}

/**
 * Creates a committer that writes through the forge's API. With `fromFork`, its reviews never contact a live cluster.
 */
export function createForgeCommitter(
  project: Project,
  mirror: ProjectMirror,
  context: JobContext,
  fromFork = false,
): Committer {
  const id = getProjectKey(project.ref);
  const targetBranch = project.defaultBranch;
  const reviewSides: Committer["review"] = (sides) =>
    reviewWithGrants(project, mirror, { targetBranch, fromFork }, sides, {}, context);
  const withSources: SourceOpener = (_tip, work) => {
    const git = mirror.createGrantedSources(targetBranch, context.grants);
    return work(git, context.tools).finally(() => git.close());
  };
  return {
    id,
    repository: project.path,
    branch: targetBranch,
    git: mirror.repository.git,
    cacheFolder: context.tools.settings.cacheFolder,
    fetchLatest: async () => mirror.repository.readSnapshot(await mirror.fetchTip(targetBranch)),
    ...createInspector(project.path, reviewSides, withSources),
    findArrival: (commit) => project.findMergeTime(commit),
    listStatuses: (commit) => project.listStatuses(commit),
    takesReports: context.deployerSecret !== undefined,
    signForced: (files) => signForcedFiles(files, id, getForge(project.ref.forge, context).signingSecrets[0]),
    // GitLab's check of a file's last commit is not atomic with its write, so promotions to one branch run one at a
    // time.
    withBranchLock: (work) => context.locks.withLock(`branch:${id}`, work),
    async commit(edit) {
      const commit = await project.commit(edit);
      // The webhook may not be subscribed to push events. The commit is already made, so a failure to queue is left to
      // the sweep.
      if (edit.files.some(({ path }) => path.startsWith(`${FREEZE_FOLDER}/`)))
        await context.queues
          .addFreezes(project.ref)
          .catch((error) => context.log.warn({ cause: getErrorMessage(error) }, "reviews not queued"));
      return commit;
    },
    propose: (edit, proposal) => project.propose(edit, proposal),
    startAutoMerge: (proposed) => startAutoMerge(proposed, project, mirror, context),
    commitUrl: (commit) => project.getCommitUrl(commit),
  };
}

/** Opens a GitOps repository while `work` runs, for a command that `login` gave in a chat or in another repository. */
export async function withGitOpsRepository<Result>(
  { forge, path, login }: { forge: Forge; path: string; login: string },
  context: JobContext,
  work: (project: Project, committer: Committer) => Promise<Result>,
): Promise<Result> {
  const ref = context.serves({ forge: forge.name, path }) ? await forge.find(path) : undefined;
  if (!ref || !context.serves(ref)) throw createUnreadableError(login);
  const project = await forge.open(ref);
  const mirror = await ProjectMirror.open(project, ref, context.tools);
  try {
    return await work(project, createForgeCommitter(project, mirror, context));
  } finally {
    await mirror.close();
  }
}

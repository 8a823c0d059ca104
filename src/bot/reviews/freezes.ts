import type { ProjectRef } from "../../forges/forge.ts";
import type { Git } from "../../git/command.ts";
import { FREEZE_FOLDER } from "../../versions/freeze.ts";
import { type JobContext, openServedProject } from "../job-context.ts";
import { ProjectMirror } from "../project-mirror.ts";

/** Queues a review for each open merge request whose last review saw other freezes than the default branch has now. */
export async function reviewAfterFreezeChange(ref: ProjectRef, context: JobContext): Promise<void> {
  const { requestState, queues, tools } = context;
  const project = await openServedProject(ref, context);
  if (!project) return;
  const requests = (await project.listOpenRequests()).filter(
    ({ targetBranch }) => targetBranch === project.defaultBranch,
  );
  if (requests.length === 0) return;
  const mirror = await ProjectMirror.open(project, ref, tools);
  try {
    const { git } = mirror.repository;
    const tip = await mirror.fetchTip(project.defaultBranch);
    const [before, now] = await Promise.all([requestState.readFreezes(ref), readFreezesId(git, tip)]);
    const mayHaveChanged = before === undefined ? await wasEverFrozen(git, tip) : before !== now;
    // Recorded before the reviews are read, so that a review which ends later can notice the change itself.
    await requestState.recordFreezes(ref, now);
    for (const { number } of requests) {
      const request = { project: project.ref, number };
      const { freezes, inputs } = (await requestState.readReview(request)) ?? {};
      const isOutdated = freezes === undefined ? mayHaveChanged : freezes !== now;
      const changesOnlyDocuments = inputs?.every((path) => /\.md$/i.test(path));
      if (isOutdated && !changesOnlyDocuments) await queues.addReview(request);
    }
  } finally {
    await mirror.close();
  }
}

/** Returns an id that is equal for two commits that have the same freeze files. */
export function readFreezesId(git: Git, commit: string): Promise<string> {
  return git.readOutput(["ls-tree", commit, "--", FREEZE_FOLDER]);
}

async function wasEverFrozen(git: Git, tip: string): Promise<boolean> {
  return (await git.readOutput(["rev-list", "--max-count=1", "--full-history", tip, "--", FREEZE_FOLDER])) !== "";
}

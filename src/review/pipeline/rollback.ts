import type { Config } from "../../config/schema.ts";
import { listChangedFiles } from "../../git/changed-files.ts";
import type { MergeCommits, MergeSides } from "../../git/merge.ts";
import { ignoreUserError } from "../../lib/errors.ts";
import type { FileTree } from "../../model/files.ts";
import { type Finding, type Review, sortBySeverity } from "../../model/review.ts";
import { listServices } from "../../versions/all-services.ts";
import { VersionHistory } from "../../versions/history.ts";
import { getLockPath } from "../../versions/pins/chart-lock.ts";
import { listStagePaths, narrowToVersions, readStage, type Stage } from "../../versions/stage.ts";
import { fingerprintVersions } from "../../versions/version-label.ts";
import { RULES } from "../rules/index.ts";

/** Bounds the search of history. A rollback goes back only a version or two, and every review may run this search. */
const COMMITS_SEARCHED = 12_200;

/** Lowers to warnings the errors that must not stop a rollback, if the change is one. */
export async function spareRollback(
  { findings, services }: Review,
  sides: MergeSides,
  config: Config,
): Promise<Finding[]> {
  const sparing = new Set(RULES.filter(({ sparesRollbacks }) => sparesRollbacks).map(({ id }) => id));
  const isSpared = ({ rule, severity, sparesRollbacks = sparing.has(rule) }: Finding): boolean =>
    severity === "error" && sparesRollbacks;
  if (!findings.some(isSpared) || !(await isRollback(sides, config, services))) return findings;
  return sortBySeverity(findings.map((finding) => (isSpared(finding) ? { ...finding, severity: "warning" } : finding)));
}

/** Whether the findings have an error that a rollback would be spared, and the last commit says that it is one. */
export async function mayBeSpared(findings: readonly Finding[], { base, head, commits }: MergeSides): Promise<boolean> {
  const [changed] = findings.some(({ severity }) => severity === "error") ? listChangedFiles(base, head) : [];
  return changed !== undefined && (await commits?.readLastEdit(changed.path))?.isRollback === true;
}

/** Whether the change does nothing but bring back versions that their environments had before. */
async function isRollback(
  { base, head, commits, isPendingRollback }: MergeSides,
  config: Config,
  pinned: Review["services"],
): Promise<boolean> {
  if (!commits) return isPendingRollback === true;
  const stages = listServices(head, config, "", pinned).flatMap((service) => service.stages);
  const paths = listChangedFiles(base, head).map(({ path }) => path);
  for (const path of paths.filter((changed) => !paths.some((other) => getLockPath(other) === changed))) {
    const holders = stages.filter((stage) => listStagePaths(stage).includes(path));
    if (holders.length === 0 || !(await commits.readLastEdit(path)).isRollback) return false;
    for (const stage of holders) if (!(await hasRunBefore(stage, base, commits))) return false;
  }
  return true;
}

/** Anyone can call a commit a rollback. It is one only if the environment had those versions before. */
export async function hasRunBefore(whole: Stage, base: FileTree, { git }: MergeCommits): Promise<boolean> {
  const restored = await ignoreUserError(readStage(whole));
  if (!restored) return false;
  const stage = narrowToVersions(whole, restored);
  const fingerprint = fingerprintVersions(restored, stage.keys);
  const scope = { git, head: base.revision, stages: [stage], depth: COMMITS_SEARCHED };
  return VersionHistory.read(scope, async (history) => {
    for await (const { values } of history.listPeriods(stage)) {
      if (values !== undefined && fingerprintVersions(values, stage.keys) === fingerprint) return true;
    }
    return false;
  });
}

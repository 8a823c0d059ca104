import type { Check, MergeRequest, Project } from "../../forges/forge.ts";
import type { Git } from "../../git/command.ts";
import { parseCommitMessage } from "../../git/commit-message.ts";
import { unique } from "../../lib/collections.ts";
import { code, formatList, isSameName } from "../../lib/text.ts";

/** A promotion's request has one commit, and a few merges of its target at most. */
const COMMITS_READ = 200;

/** What a promotion's approvals mean for the check of its merge request. */
export interface ApproverGate {
  /** Changes whenever the approvers do. Undefined for a request that holds no promotion. */
  approvers?: string;
  /** What a check that would pass shows instead. */
  hold?: Pick<Check, "state" | "title">;
}

/** Who asked for the promotion with this commit message. A rollback has no asker to bar: the person on call may be alone. */
export function findAsker(message: string): string | undefined {
  const { isPromotion, isRollback, actor } = parseCommitMessage(message);
  return isPromotion && !isRollback ? actor : undefined;
}

export function formatApprovers(logins: readonly string[]): string {
  return logins.toSorted().join(" ");
}

/** Forges bar only a request's author from approving it. That is the bot, so the asker alone could meet a rule of one approval. */
export async function readApproverGate(
  project: Project,
  number: number,
  askers: readonly string[],
): Promise<ApproverGate> {
  if (askers.length === 0) return {};
  const logins = await project.listApprovers(number);
  const approvers = formatApprovers(logins);
  const names = formatList(askers.map(code), 3);
  const hold = (held: ApproverGate["hold"]): ApproverGate => ({ approvers, hold: held });
  // A commit message puts a space into a login such as `gh-1`, which a forge would take for an issue.
  if (logins.some((login) => !askers.some((asker) => isSameName(asker.replaceAll(" ", ""), login))))
    return { approvers };
  if (logins.length > 0)
    return hold({ state: "failure", title: `${names} asked for this promotion, so someone else must approve it` });
  // If the check were green now, the asker's approval would let auto-merge fire before the bot hears of it.
  if ((await project.readMergeRules()).requiresApproval)
    return hold({ state: "running", title: `Waiting for approval from someone other than ${names}` });
  return { approvers };
}

/** Who asked for the promotions in a merge request that is open against the default branch. */
export async function listAskers(
  { defaultBranch }: Project,
  { state, targetBranch, head }: MergeRequest,
  git: Git,
  tip: string,
): Promise<string[]> {
  if (state !== "open" || targetBranch !== defaultBranch) return [];
  const options = ["-z", "--no-show-signature", `--max-count=${COMMITS_READ}`, "--format=%B"];
  const messages = await git.readOutput(["log", ...options, `${tip}..${head}`, "--"]);
  return unique(messages.split("\0").map(findAsker));
}

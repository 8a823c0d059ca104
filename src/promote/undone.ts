import { flatMapAsync } from "../model/collections.ts";
import { code } from "../model/words.ts";
import type { Git } from "../sources/git.ts";
import { timeText } from "../versions/freeze.ts";
import type { Fleet } from "./committer.ts";
import { History } from "./history.ts";
import { isIn, type Step } from "./step.ts";

/** Every promotion asks this, so it looks no further back than is quick. */
const COMMITS_SEARCHED = 2200;

/** A rollback that took out the very values that a step would bring back. */
export interface Undoing {
  commit: string;
  sentence: string;
}

export function undoingsOf(steps: readonly Step[], { tip, config }: Fleet, git: Git): Promise<Undoing[]> {
  const forward = steps.filter(({ restores, changes }) => !restores && changes.length > 0);
  const of = { git, head: tip.revision, paths: forward.map(({ to }) => to.path), config, depth: COMMITS_SEARCHED };
  return History.read(of, (history) =>
    flatMapAsync(forward, async (step) => [await undoingOf(step, history)].flatMap((found) => found ?? [])),
  );
}

export async function undoingOf(step: Step, history: History): Promise<Undoing | undefined> {
  const spells = history.spells(step.to.path);
  const { value: present } = await spells.next();
  const recorded = await present?.recorded();
  if (!present || !recorded?.isRollback || !isIn((await spells.next()).value?.values, step)) return undefined;
  const what = `${code(step.service)} ${code(step.version)} out of ${code(step.to.environment)}`;
  return {
    commit: present.commit,
    sentence: `${code(recorded.actor)} had taken ${what} at ${timeText(present.since)}.`,
  };
}

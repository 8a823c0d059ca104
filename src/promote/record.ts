import { pathText } from "../model/json.ts";
import { shortened } from "../model/words.ts";
import type { Git } from "../sources/git.ts";
import { valueText } from "../versions/version-file.ts";
import type { PromotionStep } from "./step.ts";

const ID_TRAILER = "Leadline-Promotion";
const FORMAT = "v1";
/** A press is retried within minutes; searching a quarter of a million commits for it would take seconds. */
const COMMITS_SEARCHED = 10_000;

export interface PromotionRecord {
  id: string;
  /** The person's name on the forge. */
  actor: string;
  /** Where they asked. */
  thread: string;
}

export function commitMessage(step: PromotionStep, { id, actor, thread }: PromotionRecord): string {
  const version = plain(step.version);
  return [
    `Promote ${plain(step.service)} ${version} to ${plain(step.to.environment)}`,
    "",
    ...step.changes.map(
      ({ at, before, value }) =>
        `- ${plain(pathText(at))} from ${plain(valueText(before ?? "nothing"))} to ${plain(valueText(value))}`,
    ),
    "",
    `Promoted-By: ${plain(actor)}`,
    `Leadline-Service: ${plain(step.service)}`,
    `Leadline-From: ${plain(step.from.environment)}`,
    `Leadline-To: ${plain(step.to.environment)}`,
    `Leadline-Thread: ${thread.replace(/\s/g, "")}`,
    `${ID_TRAILER}: ${FORMAT} ${id}`,
    "",
  ].join("\n");
}

/** Forges act on commit messages: a version must not add a trailer, close an issue, mention anyone or skip CI. */
function plain(text: string): string {
  return shortened(text.replace(/[^\p{L}\p{N}_.,:/+=-]+/gu, "_"), 100);
}

/** The commit, at or below `head`, that carried out the promotion with that id. */
export async function findPromotion(git: Git, head: string, id: string): Promise<string | undefined> {
  const format = `--format=%H %(trailers:key=${ID_TRAILER},valueonly,separator=%x20)`;
  const rows = (await git.text(["log", `--max-count=${COMMITS_SEARCHED}`, format, head])).split("\n");
  return rows.find((row) => row.includes(` ${FORMAT} ${id}`))?.split(" ")[0];
}

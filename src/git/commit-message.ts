import type { Git } from "./command.ts";

/** Marks a commit that a promotion or a rollback made. */
export const PROMOTION_TRAILER = "Leadline-Promotion";

/** `promotion.commitSubject` may put anything before it, and an old commit may have had another pattern. */
const ROLLBACK_SUBJECT =
  /^(?![Rr]evert).*Roll (\S+ back to \S+( (and )?\S+ back to \S+){0,2}|\S+ services back) in \S+/;
const RECENT_COMMITS = 1000;

/** What a commit message claims about its commit. Anyone who can push can write any message, so it proves nothing. */
export interface CommitRecord {
  actor: string | undefined;
  /** The message claims that leadline made the commit. */
  isPromotion: boolean;
  /** By `rollback`, or by `git revert` of anything but a rollback. */
  isRollback: boolean;
  /** By `auto` or `autoRollback`. */
  isAutomatic?: boolean;
  askedAt?: number | undefined;
  forced?: { reason: string; signature: string | undefined } | undefined;
}

/**
 * Reads a whole commit message. Git's own trailer parser sees only the last paragraph, and a squash merge moves the
 * trailers from there (GitHub) or keeps nothing but the subject (GitLab).
 */
export function parseCommitMessage(message: string): CommitRecord {
  const readTrailer = (key: string): string | undefined => new RegExp(`\n *${key}: (.*\\S)`).exec(message)?.[1];
  // The text of a revert may quote the message that it takes back.
  if (message.startsWith('Revert "'))
    return {
      actor: undefined,
      isPromotion: false,
      isRollback: !/^Revert "(Roll |Revert |.*Roll \S+ (services )?back )/.test(message),
    };
  if (readTrailer(PROMOTION_TRAILER) === undefined)
    return { actor: undefined, isPromotion: false, isRollback: ROLLBACK_SUBJECT.test(message) };
  const askedAt = Date.parse(readTrailer("Leadline-Asked") ?? "");
  const reason = readTrailer("Leadline-Forced");
  return {
    actor: readTrailer("Promoted-By"),
    isPromotion: true,
    isRollback: readTrailer("Leadline-Restores") !== undefined,
    ...(readTrailer("Leadline-Automatic") === "true" && { isAutomatic: true }),
    // A time from a clock that runs ahead would otherwise refuse every command until then.
    askedAt: askedAt <= Date.now() ? askedAt : undefined,
    forced: reason === undefined ? undefined : { reason, signature: readTrailer("Leadline-Force-Signature") },
  };
}

/** The services that the newest commits say were promoted or rolled back. */
export async function listPromotedServices(git: Git, head: string): Promise<Set<string>> {
  const messages = await git.readOutput([
    "log",
    `--max-count=${RECENT_COMMITS}`,
    "--no-show-signature",
    "--format=%B",
    head,
    "--",
  ]);
  // A slice would keep all the messages in memory.
  return structuredClone(new Set(listTrailerServices(messages)));
}

export function listTrailerServices(message: string): string[] {
  return [...message.matchAll(/^ *Leadline-Service: (\S+)/gm)].map(([, service = ""]) => service);
}

/** Parses the message of the last commit after `base` that edits the file. */
export async function readLastEdit(git: Git, base: string, head: string, path: string): Promise<CommitRecord> {
  const range = [`${base}..${head}`, "--", `:(top,literal)${path}`];
  return parseCommitMessage(await git.readOutput(["log", "-1", "--no-show-signature", "--format=%B", ...range]));
}

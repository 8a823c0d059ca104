import type { Git } from "./git.ts";

/** Marks a commit that a promotion or a rollback made. */
export const PROMOTION_TRAILER = "Leadline-Promotion";

/** Whether the last commit after `base` that edits the file is a promotion's. Anyone can write the trailer, so it grants nothing. */
export async function isPromotedIn(git: Git, base: string, head: string, path: string): Promise<boolean> {
  const format = `--format=%(trailers:key=${PROMOTION_TRAILER},valueonly)`;
  const range = [`${base}..${head}`, "--", `:(top,literal)${path}`];
  return (await git.text(["log", "-1", "--no-show-signature", format, ...range])).trim() !== "";
}

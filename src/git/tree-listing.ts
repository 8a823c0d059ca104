import { UserError } from "../lib/errors.ts";
import { MAX_LISTING_SECONDS, MIB } from "../lib/limits.ts";
import { createGitError, type Git } from "./command.ts";

const EDITED_FILE = /^:(100\d{3}) (100\d{3}) (\w+) (\w+) M$/;
/** Past these, it is no quicker to compare two trees than to list one. */
const DIFF_LIMITS = { maxOutputBytes: MIB, timeoutMs: 5000 };

export interface EditedRow {
  before: string;
  after: string;
}

/** Every file, link and submodule of a tree, each as `mode type id<tab>path`. */
export async function listTreeRows(git: Git, tree: string, maxMiB: number): Promise<string[]> {
  const args = ["ls-tree", "-r", "-z", "--full-tree", tree];
  const limits = { maxOutputBytes: maxMiB * MIB, timeoutMs: MAX_LISTING_SECONDS * 1000 };
  const result = await git.tryRun(args, undefined, limits);
  if (result.exceeded) {
    const limit = result.exceeded === "time" ? `${MAX_LISTING_SECONDS} seconds` : `${maxMiB} MiB`;
    throw new UserError(`The repository has too many files: their list takes over ${limit}. Split it.`);
  }
  if (result.code !== 0) throw createGitError(args, result);
  return result.stdout.toString().split("\0").slice(0, -1);
}

/** The rows in which two trees differ. Undefined unless every difference is an edit to a regular file. */
export async function listEditedRows(git: Git, before: string, after: string): Promise<EditedRow[] | undefined> {
  const args = ["diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after, "--"];
  const result = await git.tryRun(args, undefined, DIFF_LIMITS);
  if (result.code !== 0) return undefined;
  const fields = result.stdout.toString().split("\0");
  const edits: EditedRow[] = [];
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const [matched, oldMode, mode, oldId, id] = EDITED_FILE.exec(fields[at] ?? "") ?? [];
    if (!matched) return undefined;
    const path = fields[at + 1];
    edits.push({ before: `${oldMode} blob ${oldId}\t${path}`, after: `${mode} blob ${id}\t${path}` });
  }
  return edits;
}

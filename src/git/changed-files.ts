import { unique } from "../lib/collections.ts";
import { ignoreProblem } from "../lib/errors.ts";
import { isSameValue } from "../lib/json.ts";
import { readDocuments } from "../lib/yaml/file.ts";
import { type FileTree, readText, type TreeFile } from "../model/files.ts";

/** A path that a change adds, edits or deletes. For a link, the files are the ones that it leads to. */
export interface ChangedFile {
  path: string;
  before: TreeFile | undefined;
  after: TreeFile | undefined;
  isSubmodule?: boolean;
}

export function listChangedFiles(base: FileTree, head: FileTree): ChangedFile[] {
  // Two snapshots of one repository share the files that are the same in both.
  const onlyAtBase = new Set(base.listFiles());
  const onlyAtHead = head.listFiles().filter((file) => !onlyAtBase.delete(file));
  const [before, after] = [indexFiles(base, onlyAtBase), indexFiles(head, onlyAtHead)];
  const files = unique([...after.keys(), ...before.keys()])
    .map((path) => ({ path, before: before.get(path), after: after.get(path) }))
    .filter(isChanged);
  const [oldCommits, newCommits] = [base.listSubmodules(), head.listSubmodules()];
  const submodules = unique([...newCommits.keys(), ...oldCommits.keys()])
    .filter((path) => oldCommits.get(path) !== newCommits.get(path))
    .map((path) => ({ path, before: undefined, after: undefined, isSubmodule: true }));
  return [...files, ...submodules].sort((a, b) => (a.path < b.path ? -1 : 1));
}

function indexFiles(tree: FileTree, regular: Iterable<TreeFile>): Map<string, TreeFile> {
  const files = new Map(tree.listLinks());
  for (const file of regular) files.set(file.path, file);
  return files;
}

/** A link changes when it leads elsewhere. An edit to the file behind it is a change of that file. */
function isChanged({ path, before, after }: ChangedFile): boolean {
  if (!before || !after || before.path !== after.path) return true;
  return after.path === path && before.id !== after.id;
}

/** Whether an edit to a YAML file touches only its comments and layout. In a template, a comment may be code. */
export async function isCosmeticEdit({ path, before, after }: ChangedFile): Promise<boolean> {
  if (!before || !after || !/\.ya?ml$/i.test(path)) return false;
  try {
    if ((await readText(before)).includes("{{") || (await readText(after)).includes("{{")) return false;
    return isSameValue(await readDocuments(before), await readDocuments(after));
  } catch (error) {
    return ignoreProblem(error) ?? false;
  }
}

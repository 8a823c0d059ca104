import { posix } from "node:path";
import picomatch from "picomatch";
import { renderError, uncheckableError } from "../../../lib/errors.ts";
import { dirname, resolveInTree } from "../../../lib/paths.ts";
import { redactUrlPasswords } from "../../../lib/redact.ts";
import { code } from "../../../lib/text.ts";
import { type FileTree, getEditablePath, type TreeFile } from "../../../model/files.ts";

/** Whether the path names a file on the machine that runs helmfile, which git cannot show. */
export function isHostPath(entry: string): boolean {
  return entry.startsWith("/");
}

/** Teams often keep `secrets` in another repository, which the deploy job clones into a folder that this one lacks. */
export function isInAbsentFolder(entry: string, from: TreeFile, tree: FileTree): boolean {
  if (isHostPath(entry) || /[*?[:]/.test(entry)) return false;
  const folder = dirname(posix.join(dirname(from.path), entry));
  return folder.startsWith("..") || !tree.isFolder(folder);
}

/** Finds the files that a path or glob written in `from` names. `handler` is helmfile's `missingFileHandler`. */
export function findNamedFiles(entry: string, from: TreeFile, tree: FileTree, handler: string = "Error"): TreeFile[] {
  const where = { file: getEditablePath(from) };
  if (/::|:\/\//.test(entry)) {
    throw uncheckableError(`${code(redactUrlPasswords(entry))} is not in this repository, and is not fetched.`, where);
  }
  if (isHostPath(entry)) throw uncheckableError(`${code(entry)} is on the deploy host, and is not read.`, where);
  const path = resolveInTree(dirname(from.path), entry);
  const matches = /[*?[]/.test(entry) ? picomatch(path, { dot: true, noglobstar: true, nobrace: true }) : undefined;
  const start = dirname(path.replace(/[*?[(!+@\\].*/s, ""));
  const files = matches
    ? tree.listFiles().filter((file) => file.path.startsWith(start) && matches(file.path))
    : [tree.getFile(path) ?? []].flat();
  if (files.length > 0 || handler !== "Error") return files;
  throw renderError(`${code(path)}, which ${code(from.path)} names, does not exist.`, {
    ...where,
    fix: "Add the file, or correct its path.",
  });
}

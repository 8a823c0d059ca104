import type { FileSet, FileTree, TreeFile } from "../model/files.ts";
import { foldersAbove } from "../system/paths.ts";

/** `tree` with some files added or replaced, such as a kustomization that a deployer edits before it builds. */
export function withFiles(tree: FileTree, added: FileSet): FileTree {
  const folders = new Set([...added.keys()].flatMap(foldersAbove));
  const merged = (files: FileSet, folder: string, recurse: boolean): FileSet => {
    const prefix = folder === "" ? "" : `${folder}/`;
    const inside = [...added].filter(
      ([path]) => path.startsWith(prefix) && (recurse || !path.includes("/", prefix.length)),
    );
    const all = new Map([
      ...files,
      ...inside.map(([path, file]): [string, TreeFile] => [path.slice(prefix.length), file]),
    ]);
    return new Map([...all].sort(([a], [b]) => (a < b ? -1 : 1)));
  };
  return {
    origin: tree.origin,
    revision: tree.revision,
    files: () => [...tree.files().filter(({ path }) => !added.has(path)), ...added.values()],
    file: (path) => added.get(path) ?? tree.file(path),
    isFolder: (path) => folders.has(path) || tree.isFolder(path),
    filesIn: (folder, options) => merged(tree.filesIn(folder, options), folder, options.recurse),
    filesBelow: (folder) => merged(tree.filesBelow(folder), folder, true),
  };
}

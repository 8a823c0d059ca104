import { once } from "../lib/collections.ts";
import { joinPath, listParentFolders } from "../lib/paths.ts";
import type { FileSet, FileTree, Origin, TreeFile } from "../model/files.ts";
import { Snapshot } from "./snapshot.ts";

/** `tree` with some files added or replaced, such as a kustomization that a deployer edits before it builds. */
export function overlayFiles(tree: FileTree, added: FileSet): FileTree {
  const folders = new Set([...added.keys()].flatMap(listParentFolders));
  const mergeAdded = (files: FileSet, folder: string, recurse: boolean): FileSet => {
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
    listFiles: once(() => [...tree.listFiles().filter(({ path }) => !added.has(path)), ...added.values()]),
    listLinks: () => new Map([...tree.listLinks()].filter(([path]) => !added.has(path))),
    getFile: (path) => added.get(path) ?? tree.getFile(path),
    listSubmodules: () => tree.listSubmodules(),
    listPointers: () => filterPointers(tree, (path) => added.has(path)),
    isFolder: (path) => folders.has(path) || tree.isFolder(path),
    listFolder: (folder, options) => mergeAdded(tree.listFolder(folder, options), folder, options.recurse),
    listFolderLeniently: (folder) => mergeAdded(tree.listFolderLeniently(folder), folder, true),
  };
}

/** `tree` less the files that a deployer leaves out. A folder with none left is gone too. */
export function excludeFiles(tree: FileTree, isLeftOut: (path: string) => boolean): FileTree {
  const filterFiles = (files: FileSet, folder: string): FileSet =>
    new Map([...files].filter(([name]) => !isLeftOut(joinPath(folder, name))));
  return {
    origin: tree.origin,
    revision: tree.revision,
    listFiles: () => tree.listFiles().filter(({ path }) => !isLeftOut(path)),
    listLinks: () => filterFiles(tree.listLinks(), ""),
    getFile: (path) => (isLeftOut(path) ? undefined : tree.getFile(path)),
    listSubmodules: () => tree.listSubmodules(),
    listPointers: () => filterPointers(tree, isLeftOut),
    isFolder: (path) =>
      tree.isFolder(path) &&
      [...tree.listFolderLeniently(path).keys()].some((name) => !isLeftOut(joinPath(path, name))),
    listFolder: (folder, options) => filterFiles(tree.listFolder(folder, options), folder),
    listFolderLeniently: (folder) => filterFiles(tree.listFolderLeniently(folder), folder),
  };
}

function filterPointers(tree: FileTree, isGone: (path: string) => boolean): Map<string, string> {
  return new Map([...tree.listPointers()].filter(([path]) => !isGone(path)));
}

/** Builds a tree from files of any origin, under new paths. Each file keeps its own origin. */
export function createFileTree(files: FileSet, origin: Origin): FileTree {
  return new Snapshot(origin, "", new Map([...files].map(([path, file]) => [path, { type: "file", file }])));
}

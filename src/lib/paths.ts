import { posix } from "node:path";
import { renderError } from "./errors.ts";
import { code } from "./text.ts";

/** A path that needs no normalising. */
const PLAIN_PATH = /^\w[\w.-]*(?:\/\w[\w.-]*)*$/;

/** `relative` as seen from `folder`, as a path from the tree's root. Throws if it leaves the tree. */
export function resolveInTree(folder: string, relative: string): string {
  if (folder === "" || PLAIN_PATH.test(folder)) {
    if (PLAIN_PATH.test(relative)) return joinPath(folder, relative);
    // The usual references of a kustomization, which `join` is slow to normalise.
    if (relative.startsWith("./") && PLAIN_PATH.test(relative.slice(2))) return joinPath(folder, relative.slice(2));
    const inner = relative.replace(/^(?:\.\.\/)+/, "");
    const above = listParentFolders(folder)[(relative.length - inner.length) / "../".length - 1];
    if (above !== undefined && PLAIN_PATH.test(inner)) return joinPath(above, inner);
  }
  const joined = posix.join(folder === "" ? "." : folder, relative).replace(/\/$/, "");
  if (relative.startsWith("/") || joined === ".." || joined.startsWith("../") || joined.includes("\0")) {
    throw renderError(`${code(relative)} points outside the repository.`, { fix: "Use a path inside the repository." });
  }
  return joined === "." ? "" : joined;
}

/** The folder that holds `path`; `""` at the top. */
export function dirname(path: string): string {
  return path.slice(0, Math.max(0, path.lastIndexOf("/")));
}

export function basename(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** Joins without normalising. `folder` may be the root, `""`. */
export function joinPath(folder: string, name: string): string {
  return folder === "" ? name : `${folder}/${name}`;
}

/** The folders above `path`, nearest first, ending with the root. */
export function listParentFolders(path: string): string[] {
  const folders: string[] = [];
  let folder = path;
  while (folder !== "") {
    folder = dirname(folder);
    folders.push(folder);
  }
  return folders;
}

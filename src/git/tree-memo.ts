import { getOrCreate } from "../lib/collections.ts";
import type { FileSet, FileTree, TreeFile } from "../model/files.ts";

/** Asks another tree a question again, and tells whether the answer is the same. */
type Check = (other: FileTree) => boolean;

interface Computation<Value> {
  value: Promise<Value>;
  checks: Check[];
}

/**
 * Remembers what was computed from one tree, and gives it for any other tree that answers the same questions alike.
 * Base and head thus share all that a change leaves alone.
 */
export class TreeMemo<Value> {
  readonly #byTree = new WeakMap<FileTree, Map<string, Promise<Value>>>();
  readonly #computations = new Map<string, Computation<Value>[]>();

  /** `compute` must depend only on `key` and on the tree that it is given, and its result must not hold that tree. */
  get(tree: FileTree, key: string, compute: (tree: FileTree) => Promise<Value>): Promise<Value> {
    const known = this.#byTree.get(tree) ?? new Map();
    this.#byTree.set(tree, known);
    return getOrCreate(known, key, () => this.#reuseOrCompute(tree, key, compute));
  }

  async #reuseOrCompute(tree: FileTree, key: string, compute: (tree: FileTree) => Promise<Value>): Promise<Value> {
    const earlier = getOrCreate(this.#computations, key, () => []);
    for (const { value, checks } of earlier) {
      await value.catch(() => undefined);
      if (checks.every((check) => check(tree))) return value;
    }
    const checks: Check[] = [(other) => other.origin?.label === tree.origin?.label];
    const value = compute(recordQuestions(tree, checks));
    earlier.push({ value, checks });
    return value;
  }
}

function recordQuestions(tree: FileTree, checks: Check[]): FileTree {
  function ask<Answer>(question: (asked: FileTree) => Answer, isSame: (a: Answer, b: Answer) => boolean): Answer {
    // A question that throws, as one about a bad link does, leaves this check in place.
    const index = checks.push(() => false) - 1;
    const answer = question(tree);
    checks[index] = (other) => {
      try {
        return isSame(question(other), answer);
      } catch {
        return false;
      }
    };
    return answer;
  }
  return {
    origin: tree.origin,
    get revision() {
      return ask((asked) => asked.revision, Object.is);
    },
    getFile: (path) => ask((asked) => asked.getFile(path), isSameFile),
    isFolder: (path) => ask((asked) => asked.isFolder(path), Object.is),
    listFolder: (folder, options) => ask((asked) => asked.listFolder(folder, options), isSameFileSet),
    listFolderLeniently: (folder) => ask((asked) => asked.listFolderLeniently(folder), isSameFileSet),
    listLinks: () => ask((asked) => asked.listLinks(), isSameFileSet),
    listFiles: () => ask((asked) => asked.listFiles(), Object.is),
    listPointers: () => ask((asked) => asked.listPointers(), Object.is),
    listSubmodules: () => ask((asked) => asked.listSubmodules(), Object.is),
  };
}

function isSameFile(a: TreeFile | undefined, b: TreeFile | undefined): boolean {
  return a === b || (a?.id === b?.id && a?.path === b?.path && a?.origin?.label === b?.origin?.label);
}

function isSameFileSet(a: FileSet, b: FileSet): boolean {
  if (a.size !== b.size) return false;
  for (const [name, file] of a) if (!isSameFile(file, b.get(name))) return false;
  return true;
}

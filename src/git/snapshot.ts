import { hash } from "node:crypto";
import { getOrCreate, once } from "../lib/collections.ts";
import { digestExactly } from "../lib/digest.ts";
import { ignoreProblem, renderError, uncheckableError } from "../lib/errors.ts";
import type { Json } from "../lib/json.ts";
import { MAX_FILES_IN_SOURCE } from "../lib/limits.ts";
import { basename, dirname, joinPath, resolveInTree } from "../lib/paths.ts";
import { formatNumber } from "../lib/text.ts";
import { formatYaml } from "../lib/yaml/print.ts";
import { describeFile, type FileSet, type FileTree, type Origin, type TreeFile } from "../model/files.ts";

const MAX_LINK_HOPS = 40;
/** A crafted commit or archive can hold such names; git itself refuses to check them out. */
const UNSAFE_PATH = /(^|\/)(\.\.?|\.git|)(\/|$)|\0/i;

export type SnapshotEntry =
  { type: "file"; file: TreeFile } | { type: "link"; target: string } | { type: "submodule"; commit: string };

/** What depends on a snapshot's paths alone. */
interface Layout {
  unsafePaths: ReadonlySet<string>;
  folders?: ReadonlyMap<string, readonly string[]>;
  derived: Map<string, unknown>;
}

/** A tree of files held in memory by reference. Links are resolved here, so none is ever written to disk. */
export class Snapshot implements FileTree {
  readonly origin: Origin | undefined;
  readonly revision: string;
  readonly #entries: ReadonlyMap<string, SnapshotEntry>;
  readonly #readIds: ReadonlySet<string> | undefined;
  readonly #files: TreeFile[] = [];
  readonly #layout: Layout;
  readonly #listings = new Map<string, FileSet>();
  readonly #holdsOnlyFiles: boolean;

  /** If `similar` has the same paths, the two share what is worked out from those. */
  constructor(
    origin: Origin | undefined,
    revision: string,
    entries: ReadonlyMap<string, SnapshotEntry>,
    readIds?: ReadonlySet<string>,
    similar?: Snapshot,
  ) {
    this.#readIds = readIds;
    this.origin = origin;
    this.revision = revision;
    this.#entries = entries;
    this.#layout =
      similar && hasSamePaths(entries, similar.#entries)
        ? similar.#layout
        : { unsafePaths: new Set([...entries.keys()].filter((path) => UNSAFE_PATH.test(path))), derived: new Map() };
    const { unsafePaths } = this.#layout;
    for (const [path, entry] of entries)
      if (entry.type === "file" && !unsafePaths.has(path)) this.#files.push(entry.file);
    this.#holdsOnlyFiles = [...entries.values()].every(({ type }) => type === "file");
  }

  get derivedFromPaths(): Map<string, unknown> {
    return this.#layout.derived;
  }

  /** The names in each folder. Many snapshots are asked only for their files. */
  get #folders(): ReadonlyMap<string, readonly string[]> {
    const layout = this.#layout;
    layout.folders ??= indexFolders([...this.#entries.keys()].filter((path) => !layout.unsafePaths.has(path)));
    return layout.folders;
  }

  listFiles(): readonly TreeFile[] {
    return this.#files;
  }

  listLinks(): FileSet {
    const links = new Map<string, TreeFile>();
    if (this.#holdsOnlyFiles) return links;
    for (const [path, { type }] of this.#entries) {
      if (type !== "link") continue;
      try {
        const file = this.getFile(path);
        if (file) links.set(path, file);
      } catch (error) {
        ignoreProblem(error);
      }
    }
    return links;
  }

  listSubmodules(): ReadonlyMap<string, string> {
    const commits = new Map<string, string>();
    if (this.#holdsOnlyFiles) return commits;
    for (const [path, entry] of this.#entries) if (entry.type === "submodule") commits.set(path, entry.commit);
    return commits;
  }

  listPointers(): ReadonlyMap<string, string> {
    const pointers = new Map<string, string>();
    if (this.#holdsOnlyFiles) return pointers;
    for (const [path, entry] of this.#entries) {
      if (entry.type !== "file") pointers.set(path, entry.type === "link" ? `link ${entry.target}` : entry.commit);
    }
    return pointers;
  }

  listReadIds(): Iterable<string> | undefined {
    return this.#readIds;
  }

  getFile(path: string): TreeFile | undefined {
    const direct = this.#entries.get(path);
    const entry = direct?.type === "file" ? direct : this.#entries.get(this.#resolve(path));
    return entry?.type === "file" ? entry.file : undefined;
  }

  isFolder(path: string): boolean {
    return this.#folders.has(this.#resolve(path));
  }

  listFolder(folder: string, { recurse }: { recurse: boolean }): FileSet {
    return getOrCreate(this.#listings, `${recurse} ${folder}`, () => this.#collect(folder, { recurse, strict: true }));
  }

  listFolderLeniently(folder: string): FileSet {
    return getOrCreate(this.#listings, `lenient ${folder}`, () =>
      this.#collect(folder, { recurse: true, strict: false }),
    );
  }

  #collect(folder: string, { recurse, strict }: { recurse: boolean; strict: boolean }): FileSet {
    const files = new Map<string, TreeFile>();
    let visited = 0;
    const visit = (path: string, name: string, ancestors: readonly string[]): void => {
      const isTop = ancestors.length === 0;
      if (!recurse && !isTop && this.#entries.get(path)?.type === "submodule") return;
      const target = this.#resolve(path);
      // Only links can multiply files. A non-strict listing must keep every real file, or an edit would go unseen.
      const countsTowardLimit = strict || (!isTop && target !== joinPath(ancestors[0] ?? "", name));
      if (countsTowardLimit && ++visited > MAX_FILES_IN_SOURCE) {
        if (!strict) return;
        throw uncheckableError(`${this.#describe(folder)} holds over ${formatNumber(MAX_FILES_IN_SOURCE)} files.`);
      }
      const entry = this.#entries.get(target);
      if (entry?.type === "file") {
        if (!isTop) files.set(name, entry.file);
        return;
      }
      if (!recurse && !isTop) return;
      if (ancestors.includes(target)) throw this.#createLinkError(path, "is a link to a folder that holds it");
      const children = this.#folders.get(target);
      if (!children) return;
      const chain = [...ancestors, target];
      for (const child of children.toSorted()) tryVisit(joinPath(target, child), joinPath(name, child), chain);
    };
    const tryVisit: typeof visit = (path, name, ancestors) => {
      try {
        visit(path, name, ancestors);
      } catch (error) {
        if (strict) throw error;
        ignoreProblem(error);
      }
    };
    tryVisit(folder, "", []);
    return files;
  }

  #resolve(path: string): string {
    if (this.#entries.get(path)?.type === "file") return path;
    // A folder that is listed by this very path has no link above it.
    if (this.#folders.has(path)) return path;
    const mayHaveLink = !this.#holdsOnlyFiles && (this.#entries.has(path) || !this.#folders.has(dirname(path)));
    if (!mayHaveLink && !UNSAFE_PATH.test(path)) return path;
    const remaining = resolveInTree("", path).split("/");
    let resolved = "";
    let link = path;
    let hops = 0;
    for (let name = remaining.shift(); name !== undefined; name = remaining.shift()) {
      if (name === "" || name === ".") continue;
      if (name === "..") {
        if (resolved === "") throw this.#createLinkError(link, "is a link that leaves the repository");
        resolved = dirname(resolved);
        continue;
      }
      const next = joinPath(resolved, name);
      const entry = this.#entries.get(next);
      if (entry?.type === "submodule") {
        throw uncheckableError(
          `${this.#describe(next)} is a git submodule (at \`${entry.commit.slice(0, 7)}\`), which is not read.`,
          { fix: "Review the submodule's change in its own repository." },
        );
      }
      if (entry?.type !== "link") {
        resolved = next;
        continue;
      }
      link = next;
      if (entry.target.startsWith("/")) throw this.#createLinkError(link, "is a link that leaves the repository");
      if (++hops > MAX_LINK_HOPS) throw this.#createLinkError(link, "is a link that leads back to itself");
      remaining.unshift(...entry.target.split("/"));
    }
    return resolved;
  }

  #describe(path: string): string {
    return describeFile({ path, origin: this.origin });
  }

  #createLinkError(path: string, cause: string): Error {
    return renderError(`${this.#describe(path)} ${cause}.`, {
      file: this.origin === undefined ? path : undefined,
      fix: "Point the link at a file inside the repository, or replace it with a copy.",
    });
  }
}

function hasSamePaths(a: ReadonlyMap<string, SnapshotEntry>, b: ReadonlyMap<string, SnapshotEntry>): boolean {
  if (a.size !== b.size) return false;
  for (const [path, { type }] of a) if (b.get(path)?.type !== type) return false;
  return true;
}

function indexFolders(paths: Iterable<string>): Map<string, string[]> {
  const folders = new Map<string, string[]>([["", []]]);
  const add = (path: string): void => {
    const folder = dirname(path);
    const siblings = folders.get(folder);
    if (siblings) siblings.push(basename(path));
    else {
      folders.set(folder, [basename(path)]);
      add(folder);
    }
  };
  for (const path of paths) add(path);
  return folders;
}

/** A file that exists only in memory, such as inline values. */
export function createMemoryFile(path: string, content: string | Buffer, origin: Origin): TreeFile {
  const bytes = Buffer.from(content);
  return { path, origin, id: hash("sha256", bytes), read: async () => bytes };
}

/** A file in memory that holds `value` as YAML. Most are never read, so it is printed only then. */
export function createYamlFile(path: string, value: Json, origin: Origin): TreeFile {
  const print = once(() => Buffer.from(formatYaml(value)));
  return { path, origin, id: digestExactly(value), read: async () => print() };
}

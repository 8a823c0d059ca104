import { computeBlobId } from "../git/blob-id.ts";
import { BlobReader } from "../git/blobs.ts";
import type { Git } from "../git/command.ts";
import { type CommitRecord, parseCommitMessage } from "../git/commit-message.ts";
import { getOrCreate, groupBy, mapAsync, unique } from "../lib/collections.ts";
import { ignoreUserError, uncheckableError } from "../lib/errors.ts";
import type { Json } from "../lib/json.ts";
import { listParentFolders } from "../lib/paths.ts";
import { code } from "../lib/text.ts";
import type { FileSet, TreeFile } from "../model/files.ts";
import { findMovedFrom } from "./moved-file.ts";
import { listStagePaths, readStage, type Stage } from "./stage.ts";
import { fingerprintVersions } from "./version-label.ts";

/** Most questions are answered by the newest commits, and a branch may have a quarter of a million. */
const PAGE_SIZES: readonly number[] = [200, 2000, 10_000, 40_000];
/** How far back a search goes at most, counted anew from each move of a file. */
export const MAX_COMMITS_SEARCHED: number = PAGE_SIZES.reduce((sum, size) => sum + size);
const MAX_PATHSPECS = 20;
/** The start of a commit that has one parent, and is in UTF-8. It gives the author. */
const PLAIN_COMMIT = /^tree \w+\nparent \w+\nauthor (.+?) <.*\ncommitter .*\n(?!encoding )/;

/** A period during which a stage's versions stayed the same on the branch. */
export interface VersionPeriod {
  /** Undefined where they could not be read. */
  values: Json | undefined;
  /** The stage's files as they were at the end of the period, by their present paths. */
  files: FileSet;
  /** The commit that began the period. */
  commit: string;
  /** How many commits have come after that one. */
  position: number;
  since: Date;
  /** False where the available history ends first, so that the period began at `since` or earlier. */
  isDated: boolean;
  /** For a merge, this reads the commit that it brought. */
  readCommit(): Promise<CommitRecord & { actor: string; id: string }>;
}

interface Scope {
  git: Git;
  head: string;
  /** Every stage that will be asked about. */
  stages: readonly Stage[];
  /** No page is started past this many commits. */
  depth?: number | undefined;
  /** How many commits each run of git lists. The default suits a search that mostly ends early. */
  pageSizes?: readonly number[];
  /** How many commits have come after `head`. */
  offset?: number;
}

interface Commit {
  commit: string;
  parents: string[];
  date: Date;
  author: string;
  /** How many commits are newer. */
  position: number;
}

interface Edit extends Commit {
  /** The file's path in that commit. */
  path: string;
  /** Undefined where the commit deleted the file. */
  blob: string | undefined;
  /** Undefined where the commit added the file. */
  oldBlob: string | undefined;
}

/** A run of commits, newest first. */
interface Page {
  /** By path. */
  edits: Map<string, Edit[]>;
  positions: Map<string, number>;
  last: Commit | undefined;
}

/** A stage's files around one commit that edited some of them. */
interface State {
  edits: [Edit, ...Edit[]];
  files: FileSet;
  filesBefore: FileSet;
}

type Versions = Pick<VersionPeriod, "values" | "files"> & { fingerprint: string };

/** One of a stage's files, while its history is walked. */
interface Tracked {
  /** Its path at this point of the history. */
  path: string;
  /** A blob's id, or another name that git knows it by. Undefined where the file does not exist. */
  blob: string | undefined;
}

/** The past of some stages, along the branch's first parents, so that a merge counts from when it landed. */
export class VersionHistory {
  readonly #scope: Omit<Scope, "stages">;
  readonly #pageSizes: readonly number[];
  readonly #paths: readonly string[];
  readonly #blobs: BlobReader;
  readonly #pages = new Map<number, Promise<Page>>();
  readonly #deleted = new Map<string, Promise<{ path: string; blob: string }[]>>();
  /** The stages of a service share most of their files, and most commits edit only one. */
  readonly #files = new Map<string, Promise<TreeFile | undefined>>();
  /** One merge often begins a period in each stage of a service. */
  readonly #lastEdits = new Map<string, Promise<string[]>>();
  #isShallow: Promise<boolean> | undefined;

  private constructor(scope: Omit<Scope, "stages">, paths: readonly string[], blobs: BlobReader) {
    this.#scope = scope;
    this.#pageSizes = scope.pageSizes ?? PAGE_SIZES;
    this.#paths = paths;
    this.#blobs = blobs;
  }

  static async read<Result>(scope: Scope, work: (history: VersionHistory) => Promise<Result>): Promise<Result> {
    const history = new VersionHistory(scope, unique(scope.stages.flatMap(listStagePaths)), new BlobReader(scope.git));
    try {
      return await work(history);
    } finally {
      await history.#blobs.close();
    }
  }

  /** A clone made with `--depth` has lost its older commits. */
  isShallow(): Promise<boolean> {
    this.#isShallow ??= this.#scope.git
      .readOutput(["rev-parse", "--is-shallow-repository"])
      .then((text) => text === "true");
    return this.#isShallow;
  }

  /**
   * Newest first. An edit to a comment, or to a key that is not promoted, starts no new period, and nor does a move of the
   * file. No page of history is started past `depth` commits.
   */
  async *listPeriods(stage: Stage, depth = this.#scope.depth): AsyncGenerator<VersionPeriod, undefined> {
    const tracked = new Map(listStagePaths(stage).map((path) => [path, { path, blob: `${this.#scope.head}:${path}` }]));
    let versions: Versions | undefined;
    let start: State | undefined;
    for await (const state of this.#walkStates(tracked, depth ?? Number.POSITIVE_INFINITY)) {
      versions ??= await readVersions(stage, state.files);
      start = state;
      // A shallow clone shows its oldest commit as one that adds every file.
      if (state.edits[0].parents.length === 0) continue;
      const before = await readVersions(stage, state.filesBefore);
      if (before.fingerprint === versions.fingerprint) continue;
      yield this.#createPeriod(versions, state, true);
      [versions, start] = [before, undefined];
    }
    if (!versions || !start) return;
    const isFirst = start.filesBefore.size === 0;
    yield this.#createPeriod(
      versions,
      start,
      isFirst && (start.edits[0].parents.length > 0 || !(await this.isShallow())),
    );
  }

  /** How many commits have come after `commit`, if it is in the first page and none of them changed the stage's versions. */
  async countCommitsWithSameVersions(stage: Stage, commit: string): Promise<number | undefined> {
    if (commit === this.#scope.head) return 0;
    const { edits, positions } = await this.#loadPage(0);
    const count = positions.get(commit);
    if (count === undefined) return undefined;
    const newer = listStagePaths(stage)
      .flatMap((path) => edits.get(path) ?? [])
      .filter(({ position }) => position < count);
    if (newer.length === 0) return count;
    // An added file may have been moved, and then has another past.
    if (newer.some(({ oldBlob }) => !oldBlob)) return undefined;
    const { value: period } = await this.listPeriods(stage, 1).next();
    return period && period.position < count && period.isDated ? undefined : count;
  }

  /** False for a shallow or partial clone, which may give other answers once it has fetched more. */
  async isComplete(): Promise<boolean> {
    return !this.#blobs.hasMissedObject && !(await this.isShallow());
  }

  /** `tracked` has the files by their present paths, and is changed as the walk goes back. */
  async *#walkStates(tracked: ReadonlyMap<string, Tracked>, depth: number): AsyncGenerator<State, undefined> {
    const byPath = new Map([...tracked.values()].map((file) => [file.path, file]));
    let walked = 0;
    for (const [index, size] of this.#pageSizes.entries()) {
      const page = await this.#loadPage(index);
      const newestFirst = [...byPath.keys()]
        .flatMap((path) => page.edits.get(path) ?? [])
        .sort((a, b) => a.position - b.position);
      for (const edits of groupBy(newestFirst, ({ commit }) => commit).values()) {
        for (const { path, blob } of edits) Object.assign(byPath.get(path) ?? {}, { blob });
        const files = await this.#readFiles(tracked);
        for (const edit of edits) Object.assign(byPath.get(edit.path) ?? {}, await this.#findBefore(edit));
        yield { edits, files, filesBefore: await this.#readFiles(tracked) };
        const [parent] = edits[0].parents;
        if (!parent || edits.every(({ path }) => byPath.get(path)?.path === path)) continue;
        const oldPaths = [...tracked.values()].map(({ path }) => path);
        const scope = { ...this.#scope, head: parent, offset: edits[0].position + 1 };
        return yield* new VersionHistory(scope, oldPaths, this.#blobs).#walkStates(tracked, depth);
      }
      walked += size;
      if (!page.last?.parents[0] || walked >= depth) return;
    }
  }

  /** The file as it was before the commit, which may have moved it. */
  async #findBefore(edit: Edit): Promise<Tracked> {
    const [parent] = edit.parents;
    const deleted = !edit.oldBlob && parent ? await this.#listDeleted(parent, edit.commit) : [];
    const oldPath = findMovedFrom(edit, deleted);
    return deleted.find(({ path }) => path === oldPath) ?? { path: edit.path, blob: edit.oldBlob };
  }

  async #readFiles(tracked: ReadonlyMap<string, Tracked>): Promise<FileSet> {
    const files = await mapAsync([...tracked], async ([path, { blob }]) =>
      blob ? getOrCreate(this.#files, `${blob} ${path}`, () => this.#readFile(path, blob)) : undefined,
    );
    return new Map(unique(files).map((file) => [file.path, file]));
  }

  async #readFile(path: string, blob: string): Promise<TreeFile | undefined> {
    const bytes = await this.#blobs.read(blob);
    if (bytes === "missing") return undefined;
    const read = async (): Promise<Buffer> => {
      if (bytes === "too-large") throw uncheckableError(`${code(path)} was too large to read.`);
      return bytes;
    };
    return { path, id: bytes === "too-large" ? blob : computeBlobId(bytes, "sha1"), origin: undefined, read };
  }

  #listDeleted(parent: string, commit: string): Promise<{ path: string; blob: string }[]> {
    return getOrCreate(this.#deleted, commit, async () => {
      const rows = await this.#scope.git.readOutput([
        "diff-tree",
        "-r",
        "-z",
        "--no-renames",
        "--diff-filter=D",
        parent,
        commit,
      ]);
      return [...rows.matchAll(/:\d+ \d+ (\w+) \w+ D\0([^\0]+)/g)].map(([, blob = "", path = ""]) => ({ path, blob }));
    });
  }

  #createPeriod({ values, files }: Versions, start: State, isDated: boolean): VersionPeriod {
    const [{ commit, position, date }] = start.edits;
    return { values, files, commit, position, since: date, isDated, readCommit: () => this.#readCommitRecord(start) };
  }

  /** A merge has no trailers of its own; the commit that it brought has. */
  async #readCommitRecord({ edits }: State): ReturnType<VersionPeriod["readCommit"]> {
    const [{ commit, parents, author }] = edits;
    const [first, merged] = parents;
    const paths = edits.map(({ path }) => path);
    const [id = commit, name = author] = merged
      ? await getOrCreate(this.#lastEdits, [commit, ...paths].join("\0"), () =>
          this.#findLastEdit(`${first}`, merged, paths),
        )
      : [];
    // A commit object is its headers, an empty line and the message.
    const object = (await this.#blobs.read(id)).toString();
    const recorded = parseCommitMessage(object.slice(object.indexOf("\n\n") + 2));
    return { ...recorded, actor: recorded.actor ?? name, id };
  }

  /** The id and author of the newest commit after `base` that edits one of the paths. Empty if there is none. */
  async #findLastEdit(base: string, head: string, paths: readonly string[]): Promise<string[]> {
    // Most often it is `head` itself, which can be seen without starting git again.
    const names = [`${head}:${paths[0]}`, `${head}^:${paths[0]}`, head];
    const [now, before, object] = await Promise.all(names.map((name) => this.#blobs.read(name)));
    const author = PLAIN_COMMIT.exec(String(object))?.[1];
    if (author && Buffer.isBuffer(now) && Buffer.isBuffer(before) && !now.equals(before)) return [head, author];
    const found = await this.#log(["-1", "--format=%H%x00%an", `${base}..${head}`], paths);
    return found ? found.split("\0") : [];
  }

  #loadPage(index: number): Promise<Page> {
    return getOrCreate(this.#pages, index, async () => {
      const newer = index === 0 ? undefined : (await this.#loadPage(index - 1)).last;
      const start = index === 0 ? this.#scope.head : newer?.parents[0];
      const offset = newer ? newer.position + 1 : (this.#scope.offset ?? 0);
      const [edits, positions] = [new Map<string, Edit[]>(), new Map<string, number>()];
      let last: Commit | undefined;
      if (!start) return { edits, positions, last };
      // With `--sparse`, commits that touch none of the paths count too, so that a page ends where it says.
      const walk = ["--first-parent", "--sparse", "--full-history", `--max-count=${this.#pageSizes[index]}`];
      const shown = ["--diff-merges=first-parent", "--root", "--raw", "--no-abbrev", "--no-renames"];
      const format = "--format=%x00%H %ct %P%x00%an%x00";
      const fields = (await this.#log([...walk, ...shown, format, start], narrowPathspecs(this.#paths))).split("\0");
      for (let at = 1; at < fields.length; at += 3) {
        const [ids = "", author = "", files = ""] = fields.slice(at, at + 3);
        const [commit = "", seconds, ...parents] = ids.trim().split(" ");
        last = { commit, parents, date: new Date(Number(seconds) * 1000), author, position: offset + positions.size };
        positions.set(commit, last.position);
        for (const [, oldId, id, status, path = ""] of files.matchAll(/^:\d+ \d+ (\w+) (\w+) (\w+)\t(.+)$/gm)) {
          const blobs = { blob: status === "D" ? undefined : id, oldBlob: status === "A" ? undefined : oldId };
          getOrCreate(edits, path, () => []).push({ ...last, path, ...blobs });
        }
      }
      return { edits, positions, last };
    });
  }

  #log(options: readonly string[], paths: readonly string[]): Promise<string> {
    // A user's own settings could change what is printed, or follow a copied file into another's history.
    const plain = ["-c", "core.quotePath=false", "-c", "log.follow=false", "-c", "log.showSignature=false"];
    const input = `--\n${paths.map((path) => `:(top,literal)${path}\n`).join("")}`;
    return this.#scope.git.readOutput([...plain, "log", "--no-relative", ...options, "--stdin"], input);
  }
}

async function readVersions(stage: Stage, files: FileSet): Promise<Versions> {
  const values = await ignoreUserError(readStage(stage, files));
  return { values, files, fingerprint: values === undefined ? "" : fingerprintVersions(values, stage.keys) };
}

/** Git tries every pathspec on every commit, so a long list is replaced by the one folder that holds them all. */
function narrowPathspecs(paths: readonly string[]): readonly string[] {
  if (paths.length <= MAX_PATHSPECS) return paths;
  const folder = listParentFolders(paths[0] ?? "").find((above) => paths.every((path) => path.startsWith(`${above}/`)));
  return folder ? [folder] : [];
}

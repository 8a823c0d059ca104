import type { Config } from "../config/schema.ts";
import { remembered } from "../model/collections.ts";
import { unlessMistaken } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { BlobReader } from "../sources/blobs.ts";
import type { Git } from "../sources/git.ts";
import { foldersAbove } from "../system/paths.ts";
import { fingerprintOf } from "../versions/naming.ts";
import { readVersions } from "../versions/version-file.ts";
import { type Recorded, recordedIn } from "./record.ts";

/** Most questions are answered by the newest commits, and a branch may have a quarter of a million. */
const PAGE_SIZES: readonly number[] = [200, 2000, 10_000, 40_000];
const MAX_PATHSPECS = 20;
const SUMMARY = "%s%n%(trailers:only,unfold)";

/** A time during which a file's promoted values stayed the same on the branch. */
export interface Spell {
  /** Undefined where the file could not be read. */
  values: Json | undefined;
  /** The commit that began it. */
  commit: string;
  since: Date;
  /** False where the history ends before the spell's start is seen: it began at `since` or earlier. */
  isDated: boolean;
  recorded(): Promise<Recorded & { actor: string }>;
}

interface Scope {
  git: Git;
  head: string;
  paths: readonly string[];
  config: Config;
  /** No page is started past this many commits. */
  depth?: number | undefined;
}

interface Edit {
  commit: string;
  parents: string[];
  date: Date;
  author: string;
  summary: string;
  /** Undefined where it deleted the file. */
  blob: string | undefined;
}

/** The past of some versions files, along the branch's first parents, so that a merge counts from when it landed. */
export class History {
  readonly #of: Scope;
  readonly #blobs: BlobReader;
  readonly #pages = new Map<number, Promise<{ edits: Map<string, Edit[]>; last: Edit | undefined }>>();
  #isShallow: Promise<boolean> | undefined;

  private constructor(of: Scope) {
    this.#of = of;
    this.#blobs = new BlobReader(of.git);
  }

  static async read<Result>(of: Scope, work: (history: History) => Promise<Result>): Promise<Result> {
    const history = new History(of);
    try {
      return await work(history);
    } finally {
      await history.#blobs.close();
    }
  }

  /** A clone made with `--depth` has lost its older commits. */
  isShallow(): Promise<boolean> {
    this.#isShallow ??= this.#of.git.text(["rev-parse", "--is-shallow-repository"]).then((text) => text === "true");
    return this.#isShallow;
  }

  /** Newest first. An edit to a comment, or to a key that is not promoted, starts no new one. */
  async *spells(path: string): AsyncGenerator<Spell, undefined> {
    let open: { edit: Edit; values: Json | undefined; fingerprint: string } | undefined;
    let last: Edit | undefined;
    let walked = 0;
    for (const [index, size] of PAGE_SIZES.entries()) {
      const page = await this.#page(index);
      last = page.last ?? last;
      for (const edit of page.edits.get(path) ?? []) {
        const values = await this.#valuesIn(edit.blob, path);
        const fingerprint = values === undefined ? "" : fingerprintOf(values, this.#of.config);
        if (open && open.fingerprint !== fingerprint) yield this.#spell(open, path, true);
        open = { edit, values: open?.fingerprint === fingerprint ? open.values : values, fingerprint };
      }
      walked += size;
      if (!page.last?.parents[0] || walked >= (this.#of.depth ?? Number.POSITIVE_INFINITY)) break;
    }
    const isWhole = last?.parents.length === 0 && !(await this.isShallow());
    if (open) yield this.#spell(open, path, isWhole);
  }

  #spell({ edit, values }: { edit: Edit; values: Json | undefined }, path: string, isDated: boolean): Spell {
    return { values, commit: edit.commit, since: edit.date, isDated, recorded: () => this.#recorded(edit, path) };
  }

  /** A merge has no trailers of its own; the commit that it brought has. */
  async #recorded({ parents: [first, merged], author, summary }: Edit, path: string): ReturnType<Spell["recorded"]> {
    const brought = merged && (await this.#log(["-1", `--format=%an%x00${SUMMARY}`, `${first}..${merged}`], [path]));
    const [name = author, text = summary] = brought ? brought.split("\0") : [];
    const recorded = recordedIn(text);
    return { ...recorded, actor: recorded.actor ?? name };
  }

  async #valuesIn(blob: string | undefined, path: string): Promise<Json | undefined> {
    const bytes = blob ? await this.#blobs.read(blob) : Buffer.alloc(0);
    if (typeof bytes === "string") return undefined;
    return unlessMistaken(readVersions({ path, id: blob ?? "", origin: undefined, read: async () => bytes }));
  }

  #page(index: number): Promise<{ edits: Map<string, Edit[]>; last: Edit | undefined }> {
    return remembered(this.#pages, index, async () => {
      const start = index === 0 ? this.#of.head : (await this.#page(index - 1)).last?.parents[0];
      const edits = new Map<string, Edit[]>();
      let last: Edit | undefined;
      if (!start) return { edits, last };
      // With `--sparse`, commits that touch none of the paths count too, so that a page ends where it says.
      const walk = ["--first-parent", "--sparse", "--full-history", `--max-count=${PAGE_SIZES[index]}`];
      const shown = ["--diff-merges=first-parent", "--root", "--raw", "--no-abbrev", "--no-renames"];
      const format = `--format=%x00%H %ct %P%x00%an%x00${SUMMARY}%x00`;
      const fields = (await this.#log([...walk, ...shown, format, start], spanOf(this.#of.paths))).split("\0");
      for (let at = 1; at < fields.length; at += 4) {
        const [ids = "", author = "", summary = "", files = ""] = fields.slice(at, at + 4);
        const [commit = "", seconds, ...parents] = ids.trim().split(" ");
        last = { commit, parents, date: new Date(Number(seconds) * 1000), author, summary, blob: undefined };
        for (const [, blob = "", path = ""] of files.matchAll(/^:\d+ \d+ \w+ (\w+) \w+\t(.+)$/gm)) {
          remembered(edits, path, () => []).push({ ...last, blob: /^0+$/.test(blob) ? undefined : blob });
        }
      }
      return { edits, last };
    });
  }

  #log(options: readonly string[], paths: readonly string[]): Promise<string> {
    // A user's own settings could change what is printed, or follow a copied file into another's history.
    const plain = ["-c", "core.quotePath=false", "-c", "log.follow=false", "-c", "log.showSignature=false"];
    const input = `--\n${paths.map((path) => `:(top,literal)${path}\n`).join("")}`;
    return this.#of.git.text([...plain, "log", "--no-relative", ...options, "--stdin"], input);
  }
}

/** Git tries every path on every commit, so many are asked for by the folder that holds them all. */
function spanOf(paths: readonly string[]): readonly string[] {
  if (paths.length <= MAX_PATHSPECS) return paths;
  const folder = foldersAbove(paths[0] ?? "").find((above) => paths.every((path) => path.startsWith(`${above}/`)));
  return folder ? [folder] : [];
}

import { flatMapAsync, getOrCreate, unique } from "../../lib/collections.ts";
import { getProblem, ignoreProblem } from "../../lib/errors.ts";
import { formatJson } from "../../lib/json.ts";
import { readText, type TreeFile } from "../../model/files.ts";
import { type FileHints, findHints, NO_HINTS } from "./hints.ts";
import type { ParseCache } from "./parse-cache.ts";
import { combineTemplateHints, findNamedApis, findTemplateHints, type TemplateHints } from "./template-hints.ts";

const NOT_RENDERED = /\.(md|png|jpe?g|gif|svg|ico|pdf|t?gz|zip|bz2)$/i;

/** Finds the hints of files. Each content is scanned once, however many targets, sides and reviews read it. */
export class Scanner {
  readonly #parseCache: ParseCache;
  readonly #hints = new Map<TreeFile, FileHints | Promise<FileHints>>();
  /** Thousands of files have the same hints, which are then held and saved once. */
  readonly #distinct = new Map<string, FileHints>();
  readonly #matches = new Map<string, Map<string, Promise<boolean>>>();

  constructor(parseCache: ParseCache) {
    this.#parseCache = parseCache;
  }

  async getHints(file: TreeFile): Promise<FileHints> {
    return this.#lookUp(file);
  }

  async listHints(files: readonly TreeFile[]): Promise<FileHints[]> {
    return this.#lookUpAll(files);
  }

  /** The files whose hints pass the test. */
  async filter(files: readonly TreeFile[], test: (hints: FileHints, file: TreeFile) => boolean): Promise<TreeFile[]> {
    const all = await this.#lookUpAll(files);
    return files.filter((file, index) => test(all[index] as FileHints, file));
  }

  /** A file that cannot be read may name any kind. */
  async hasKind(files: readonly TreeFile[], kinds: readonly string[]): Promise<boolean> {
    return (await this.#lookUpAll(files)).some(
      (hints) => hints.unreadable || hints.kinds.some((kind) => kinds.includes(kind)),
    );
  }

  /** Whether one of the files contains the text, or matches the pattern. An unreadable file counts as empty. */
  async mentions(files: readonly TreeFile[], text: string | RegExp): Promise<boolean> {
    // Thousands of targets may share one chart, whose files are then searched once.
    const known = getOrCreate(this.#matches, `${typeof text} ${text}`, () => new Map());
    const search = async (file: TreeFile): Promise<boolean> => {
      const content = (await readText(file).catch(ignoreProblem)) ?? "";
      return typeof text === "string" ? content.includes(text) : text.test(content);
    };
    return (await Promise.all(files.map((file) => getOrCreate(known, file.id, () => search(file))))).includes(true);
  }

  /** Every string in the files that is shaped like an API. */
  async listNamedApis(files: readonly TreeFile[]): Promise<string[]> {
    const read = async (file: TreeFile): Promise<string[]> =>
      this.#parseCache.getOrRead(file, "named APIs", async () => findNamedApis(await readText(file)));
    const rendered = files.filter(({ path }) => !NOT_RENDERED.test(path));
    return unique(await flatMapAsync(rendered, async (file) => (await read(file).catch(ignoreProblem)) ?? []));
  }

  /** The hints of all the templates among the files, together. */
  async combineHints(files: readonly TreeFile[]): Promise<TemplateHints> {
    const templates = await this.filter(files, ({ hasActions }) => hasActions === true);
    const found = templates.map((file) =>
      this.#parseCache.getTrait(file, "template hints", async (same) => findTemplateHints(await readText(same))),
    );
    return combineTemplateHints(await Promise.all(found));
  }

  /**
   * Avoids promises where it can, because each file of a chart is looked up once for every target that uses the
   * chart.
   */
  #lookUpAll(files: readonly TreeFile[]): FileHints[] | Promise<FileHints[]> {
    const all = files.map((file) => this.#lookUp(file));
    return all.some((hints) => hints instanceof Promise) ? Promise.all(all) : (all as FileHints[]);
  }

  #lookUp(file: TreeFile): FileHints | Promise<FileHints> {
    return getOrCreate(this.#hints, file, () => {
      if (NOT_RENDERED.test(file.path)) return NO_HINTS;
      const found = this.#parseCache.getTrait(file, "hints", async (same) => {
        const hints = findHints(await readText(same));
        return hints === NO_HINTS ? hints : getOrCreate(this.#distinct, formatJson(hints), () => hints);
      });
      if (!(found instanceof Promise)) return found;
      return found
        .catch((error): FileHints => ({ ...NO_HINTS, unreadable: getProblem(error) }))
        .then((hints) => {
          this.#hints.set(file, hints);
          return hints;
        });
    });
  }
}

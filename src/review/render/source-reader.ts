import { TreeMemo } from "../../git/tree-memo.ts";
import { getOrCreate } from "../../lib/collections.ts";
import { formatJson, type Json, type PathSegment } from "../../lib/json.ts";
import { basename } from "../../lib/paths.ts";
import { findLineInFile, readDocuments } from "../../lib/yaml/file.ts";
import type { FileTree, TreeFile } from "../../model/files.ts";
import type { Folder } from "../../model/target.ts";
import { CHART_FILES } from "./helm/chart.ts";
import { type Closure, type ClosureReader, collectClosure, KUSTOMIZATION_FILES } from "./kustomize/closure.ts";
import { type KustomizationFile, parseKustomizationFile } from "./kustomize/kustomization-file.ts";
import type { ParseCache } from "./parse-cache.ts";

/** Reads YAML files and kustomizations, each once for a whole review. */
export class SourceReader implements ClosureReader {
  readonly #parseCache: ParseCache;
  readonly #documents = new Map<string, Promise<Json[]>>();
  readonly #closures = new TreeMemo<Closure>();
  readonly #filteredTrees = new Map<FileTree, Map<string, Promise<FileTree>>>();

  constructor(parseCache: ParseCache) {
    this.#parseCache = parseCache;
  }

  /** Throws a `ProblemError` for a file that is not YAML. */
  readDocuments(file: TreeFile): Promise<Json[]> {
    // The error names the file, so the key holds the path as well as the content id.
    return getOrCreate(this.#documents, `${file.id} ${file.origin?.label} ${file.path}`, async () =>
      this.#parseCache.getOrRead(file, "documents", () => readDocuments(file)),
    );
  }

  /** Throws a `ProblemError`. */
  async readKustomization(file: TreeFile): Promise<KustomizationFile> {
    return this.#readByName(file, KUSTOMIZATION_FILES, "kustomization", parseKustomizationFile);
  }

  /**
   * A chart's `Chart.yaml`, `requirements.yaml` or lock file. It is a trait, so discovery may depend on the
   * versions in it only after `markRead`. Throws a `ProblemError`.
   */
  async readChartFile(file: TreeFile): Promise<Json> {
    return this.#readByName(file, CHART_FILES, "chart file", async (same) => (await readDocuments(same))[0] ?? null);
  }

  /** Says that a result depends on all of these files' content, so that no saved discovery outlives an edit to them. */
  markRead(files: readonly TreeFile[]): void {
    for (const { id } of files) this.#parseCache.readIds.add(id);
  }

  /** The line of a field in the file's first document. */
  async findLine(file: TreeFile, at: readonly PathSegment[]): Promise<number | undefined> {
    return this.#parseCache.getOrRead(file, `line of ${formatJson(at)}`, () => findLineInFile(file, at));
  }

  /** Filters a tree once for each `key`, so that all who read the result share its closures. */
  filterTree(tree: FileTree, key: string, filter: () => Promise<FileTree>): Promise<FileTree> {
    return getOrCreate(
      getOrCreate(this.#filteredTrees, tree, () => new Map()),
      key,
      filter,
    );
  }

  /** The files that `kustomize build` would read for the folder. */
  readClosure({ tree, path }: Folder): Promise<Closure> {
    return this.#closures.get(tree, path, (asked) => collectClosure({ tree: asked, path }, this));
  }

  /** `describeTraits` knows these files by their names, so one that a link reaches under another name counts as read. */
  #readByName<Value>(
    file: TreeFile,
    names: readonly string[],
    topic: string,
    read: (file: TreeFile) => Promise<Value>,
  ): Value | Promise<Value> {
    if (!names.includes(basename(file.path))) this.markRead([file]);
    return this.#parseCache.getTrait(file, topic, read);
  }
}

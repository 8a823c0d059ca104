import type { ChartStore } from "../../../charts/store.ts";
import { TreeMemo } from "../../../git/tree-memo.ts";
import { getOrCreate } from "../../../lib/collections.ts";
import { formatJson } from "../../../lib/json.ts";
import type { Output } from "../../../model/output.ts";
import type { Folder, PackagedChart } from "../../../model/target.ts";
import type { ManifestParser } from "../manifests.ts";
import { assembleChart, type DependencySupply } from "./assemble.ts";
import type { Chart } from "./chart.ts";
import type { ChartFileReader } from "./dependencies.ts";
import { readHelmOutput } from "./output.ts";

/** Assembles charts with their dependencies, each once for a whole review. Its methods throw a `ProblemError`. */
export class ChartLoader {
  readonly #store: ChartStore;
  readonly #reader: ChartFileReader;
  readonly #charts = new TreeMemo<Chart>();
  readonly #outputs = new Map<Chart, Map<object, Promise<Output>>>();

  constructor(store: ChartStore, reader: ChartFileReader) {
    this.#reader = reader;
    this.#store = store;
  }

  /** Downloads nothing: each dependency that is not in git gets a placeholder. */
  loadOffline(folder: Folder): Promise<Chart> {
    return this.#assemble(folder, {});
  }

  /** Downloads whatever is not in git. The subcharts named in `without` get a placeholder. */
  async load(chart: Folder | PackagedChart, without: readonly string[]): Promise<Chart> {
    const folder = "tree" in chart ? chart : await this.#store.open(chart);
    return this.#assemble(folder, { store: this.#store, without });
  }

  /** A parent's render is asked for by each discovery of a review, and is read once. */
  readOutput(chart: Chart, printed: { output: string }, parser: ManifestParser): Promise<Output> {
    const known = getOrCreate(this.#outputs, chart, () => new Map());
    return getOrCreate(known, printed, () => readHelmOutput(printed.output, chart, parser));
  }

  #assemble(folder: Folder, supply: DependencySupply): Promise<Chart> {
    const key = formatJson([folder.path, supply.store !== undefined, supply.without ?? []]);
    return this.#charts.get(folder.tree, key, (tree) =>
      assembleChart({ ...folder, tree }, supply, { unpacker: this.#store.unpacker, reader: this.#reader }),
    );
  }
}

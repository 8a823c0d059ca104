import type { ChartStore } from "../../../charts/store.ts";
import { TreeMemo } from "../../../git/tree-memo.ts";
import { formatJson } from "../../../lib/json.ts";
import type { Folder, PackagedChart } from "../../../model/target.ts";
import { assembleChart, type DependencySupply } from "./assemble.ts";
import type { Chart } from "./chart.ts";

/** Assembles charts with their dependencies, each once for a whole review. Both methods throw a `ProblemError`. */
export class ChartLoader {
  readonly #store: ChartStore;
  readonly #charts = new TreeMemo<Chart>();

  constructor(store: ChartStore) {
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

  #assemble(folder: Folder, supply: DependencySupply): Promise<Chart> {
    const key = formatJson([folder.path, supply.store !== undefined, supply.without ?? []]);
    return this.#charts.get(folder.tree, key, (tree) =>
      assembleChart({ ...folder, tree }, supply, this.#store.unpacker),
    );
  }
}

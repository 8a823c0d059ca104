import assert from "node:assert";
import { join } from "node:path";
import { getOrCreate } from "../../src/lib/collections.ts";
import { replay } from "./baselines.ts";
import { createFleet } from "./fleet.ts";
import { branchArguments, type Render, reviewFromShell } from "./probed.ts";
import { medianRun } from "./table.ts";

export interface Options {
  size: number;
  grown: number;
  /** A repository in which `revision` is kube-prometheus-stack's change. */
  repository: string | undefined;
  revision: string;
  mirrors: string | undefined;
  release: string | undefined;
  only: string | undefined;
  isSandboxed: boolean;
}

/** What the scenarios of one run share, each made when it is first needed. */
export function newBench(folder: string, options: Options) {
  const made = new Map();
  const once = <Value>(name: string, make: () => Promise<Value>): Promise<Value> => getOrCreate(made, name, make);
  const fleet = (size = options.size) => once(`fleet ${size}`, () => createFleet(join(folder, String(size)), size));
  const review = async (branch: string, { size = options.size, base = "main", ...rest } = {}) =>
    reviewFromShell(folder, branchArguments(await fleet(size), branch, base), rest);
  /** The helm processes that a change to one Application needs. */
  const rendersOfOne = () => once("renders", async () => (await review("one", { record: true })).renders);
  return {
    ...options,
    folder,
    fleet,
    review,
    rendersOfOne,
    reviewOfOne: (size = options.size) =>
      once(`one ${size}`, () =>
        medianRun(size > options.size ? 3 : 5, async () => {
          const run = await review("one", { size });
          assert.match(run.comment, /replicas 2 → 3/);
          return run;
        }),
      ),
    floor: async (renders: Render[], runs: number) =>
      (await medianRun(runs, async () => ({ ms: await replay(renders) }))).ms,
  };
}

export type Bench = ReturnType<typeof newBench>;

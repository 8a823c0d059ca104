import pLimit from "p-limit";
import { ThrowawayCluster } from "../../kubernetes/throwaway/cluster.ts";
import { ETCD, KUBE_APISERVER } from "../../kubernetes/throwaway/programs.ts";
import { ThrowawayServer } from "../../kubernetes/throwaway/server.ts";
import type { AdmissionTrial, ObjectVerdicts } from "../../kubernetes/throwaway/trial.ts";
import { digest } from "../../lib/digest.ts";
import { readCached, writeCached } from "../../lib/disk-cache.ts";
import { uncheckableError } from "../../lib/errors.ts";
import { formatCanonical, type Json } from "../../lib/json.ts";
import { suggestRaisingLimit } from "../../lib/limits.ts";
import type { Program } from "../../lib/process/programs.ts";
import type { RenderTools } from "../render/tools.ts";
import { runTrial } from "./run-trial.ts";

/** Part of every cache key. Raise it when a trial is run or recorded in another way. */
const CACHE_FORMAT = 1;

/** Runs the admission trials of one review. Each gets a server of its own, unless its verdicts are in the cache. */
export class TrialRunner {
  readonly #tools: RenderTools;
  /** One at a time, so that a review of many clusters leaves a server to others, and equal clusters share a cache entry. */
  readonly #turn = pLimit(1);
  readonly #start = performance.now();

  constructor(tools: RenderTools) {
    this.#tools = tools;
  }

  run(trial: AdmissionTrial): Promise<ObjectVerdicts[]> {
    return this.#turn(async () => {
      const { programs, settings, apiServers } = this.#tools;
      const apiServer = await programs.find(KUBE_APISERVER);
      const key = digest("admission", CACHE_FORMAT, apiServer.version, formatCanonical(trial as unknown as Json));
      const cached = readCached<ObjectVerdicts[]>(settings.cacheFolder, key);
      if (cached !== undefined) return cached;
      const etcd = await programs.find(ETCD);
      const verdicts = await apiServers(() => this.#runOnNewServer(trial, { etcd, apiServer }));
      if (!verdicts.some(mayBeTransient)) writeCached(settings.cacheFolder, key, verdicts);
      return verdicts;
    });
  }

  async #runOnNewServer(
    trial: AdmissionTrial,
    programs: { etcd: Program; apiServer: Program },
  ): Promise<ObjectVerdicts[]> {
    const { sandbox, settings } = this.#tools;
    const { reviewSeconds, renderSeconds: seconds, renderMemoryMiB: memoryMiB } = settings.limits;
    if (performance.now() - this.#start > reviewSeconds * 1000) {
      throw uncheckableError(`The review has used up its ${reviewSeconds} seconds.`, {
        fix: `Split the change, or ${suggestRaisingLimit("reviewSeconds")}.`,
      });
    }
    const server = await ThrowawayServer.start({ ...programs, sandbox, seconds, memoryMiB });
    try {
      return await runTrial(trial, new ThrowawayCluster(server));
    } finally {
      await server.stop();
    }
  }
}

/** An answer such as 500 may not come again. */
function mayBeTransient({ crd, checks }: ObjectVerdicts): boolean {
  const verdicts = [crd?.asNew, ...[crd, ...checks].flatMap((sides) => [sides?.base, sides?.head])];
  return verdicts.some((verdict) => verdict?.result === "unknown" && /^it answered/.test(verdict.reason));
}

import type { Assumptions } from "../cluster/profile.ts";
import { type LoadedConfig, loadConfig } from "../config/load.ts";
import { defaultConfig } from "../config/schema.ts";
import { strayReleaseNotices } from "../deployers/standalone/releases.ts";
import { messageOf, UserError } from "../model/errors.ts";
import type { Review } from "../model/review.ts";
import type { RenderTools } from "../render/tools.ts";
import { RULES } from "../rules/index.ts";
import type { GitSources } from "../sources/git-sources.ts";
import type { MergeSides } from "../sources/merge.ts";
import { type Kubeconfigs, readClusters } from "./clusters.ts";
import { withConsumers } from "./consumers.ts";
import { reviewTrees } from "./review-trees.ts";

export interface ReviewInput {
  trees: MergeSides;
  git: GitSources;
  assumed: Assumptions;
  kubeconfigs?: Kubeconfigs;
}

/** Two snapshots to a review. The command line and the bot both run this. Throws a `UserError` for bad settings. */
export async function review({ trees, git, assumed, kubeconfigs }: ReviewInput, tools: RenderTools): Promise<Review> {
  const { config, notices } = await configFor(trees);
  const clusters = await readClusters(config, trees.tip, kubeconfigs);
  const input = { base: trees.base, head: trees.head, config, git, assumed: { ...assumed, facts: clusters.facts } };
  const result = await withConsumers(await reviewTrees(input, tools), input, tools);
  const mistakes = await mistakesBrought(trees);
  const onSettings = [
    ...notices,
    ...clusters.notices,
    ...strayReleaseNotices(config, [trees.base, trees.head]),
    ...mistakes,
  ];
  return {
    ...result,
    breaksSettings: mistakes.length > 0,
    notices: [...trees.notices, ...onSettings, ...result.notices],
  };
}

/** Always the target branch's. But a mistake there must not block the very merge request that mends it. */
export async function configFor({ tip, head }: MergeSides): Promise<LoadedConfig> {
  const ruleIds = RULES.map(({ id }) => id);
  try {
    return await loadConfig(tip, ruleIds);
  } catch (error) {
    if (!(error instanceof UserError)) throw error;
    await loadConfig(head, ruleIds).catch(() => Promise.reject(error));
    const notice =
      "The target branch's `.leadline.yaml` has a mistake, which this change mends. Default settings were used.";
    return { config: defaultConfig(), notices: [notice] };
  }
}

/** Once merged, a mistake in the settings stops every review. */
async function mistakesBrought({ base, head }: MergeSides): Promise<string[]> {
  const ruleIds = RULES.map(({ id }) => id);
  const [old, current] = await Promise.allSettled([base, head].map((tree) => loadConfig(tree, ruleIds)));
  if (old?.status === "rejected" || current?.status !== "rejected") return [];
  return [`Once this is merged, no review will run until its settings are mended: ${messageOf(current.reason)}`];
}

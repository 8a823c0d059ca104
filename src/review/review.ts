import { minorOf, NEWEST_KUBE_MINOR } from "../cluster/builtin-apis.ts";
import type { Assumptions } from "../cluster/profile.ts";
import { type LoadedConfig, loadConfig } from "../config/load.ts";
import { defaultConfig } from "../config/schema.ts";
import { Masker } from "../diff/mask.ts";
import { filterAsync, unique } from "../model/collections.ts";
import { messageOf, UserError } from "../model/errors.ts";
import type { Review } from "../model/review.ts";
import { Renderer } from "../render/renderer.ts";
import type { RenderTools } from "../render/tools.ts";
import { Workshop } from "../render/workshop.ts";
import { RULES } from "../rules/index.ts";
import { runRules } from "../rules/run.ts";
import type { GitSources } from "../sources/git-sources.ts";
import type { MergeSides } from "../sources/merge.ts";
import { withScratchFolder } from "../system/disk.ts";
import { CrdIndex } from "./brought-apis.ts";
import { compareTarget } from "./compare-target.ts";
import { discoverTargets, isAffected } from "./discover.ts";
import { Locator } from "./locator.ts";
import { Side } from "./side.ts";
import { sideView } from "./side-view.ts";
import { maskFinding, summariseTargets } from "./summarise.ts";

export interface ReviewInput {
  trees: MergeSides;
  git: GitSources;
  assumed: Assumptions;
}

/** Two snapshots to a review. The command line and the bot both run this. Throws a `UserError` for bad settings. */
export async function review({ trees, git, assumed }: ReviewInput, tools: RenderTools): Promise<Review> {
  const { config, notices } = await configFor(trees);
  return withScratchFolder(async (scratch) => {
    const renderer = new Renderer(new Workshop(tools, scratch), config.helmVersion, git);
    const shared = { config, assumed, renderer, git, crds: new CrdIndex(renderer.scanner) };
    const sides = { base: new Side(trees.base, shared), head: new Side(trees.head, shared) };

    const pairs = await discoverTargets(sides, shared);
    const touched = await filterAsync(pairs, (pair) => isAffected(pair, sides));
    const affected = await Promise.all(touched.map((pair) => compareTarget(pair, sides)));

    const locator = new Locator(sides, renderer.scanner);
    const findings = await runRules({
      config,
      affected,
      base: sideView(
        sides.base,
        pairs.flatMap(({ base }) => base ?? []),
      ),
      head: sideView(
        sides.head,
        pairs.flatMap(({ head }) => head ?? []),
      ),
      locate: (target, resource, at) => locator.locate(target, resource, at),
      causeOf: (comparison) => locator.causeOf(comparison),
    });

    const masker = new Masker(
      affected.flatMap(({ base, head, capabilities }) => [
        ...(base?.resources ?? []),
        ...(head?.resources ?? []),
        ...unique(capabilities.flatMap(({ other }) => [other?.before, other?.after])),
      ]),
    );
    const minors = unique(affected.map(({ target }) => minorOf(sides.head.clusterOf(target).kubeVersion))).sort();
    const tooNew = minors.filter((minor) => minor > NEWEST_KUBE_MINOR);
    return {
      base: trees.base.revision,
      head: trees.head.revision,
      targets: summariseTargets(affected, findings, masker),
      targetCount: pairs.length,
      findings: findings.map((finding) => maskFinding(finding, masker)),
      notices: [
        ...trees.notices,
        ...notices,
        ...(await mistakesBrought(trees)),
        ...tooNew.map((minor) => `Kubernetes 1.${minor} is taken to have the built-in APIs of 1.${NEWEST_KUBE_MINOR}.`),
      ],
      failOn: config.failOn,
      renderedWith: [...renderer.workshop.programsUsed(), ...minors.map((minor) => `Kubernetes 1.${minor}`)],
    };
  });
}

/** Once merged, a mistake in the settings stops every review. */
async function mistakesBrought({ base, head }: MergeSides): Promise<string[]> {
  const ruleIds = RULES.map(({ id }) => id);
  const [old, current] = await Promise.allSettled([base, head].map((tree) => loadConfig(tree, ruleIds)));
  if (old?.status === "rejected" || current?.status !== "rejected") return [];
  return [`Once this is merged, no review will run until its settings are mended: ${messageOf(current.reason)}`];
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

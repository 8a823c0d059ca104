import type { Config } from "../../config/schema.ts";
import type { MergeCommits } from "../../git/merge.ts";
import type { GitSources } from "../../git/repositories.ts";
import type { ClusterAssumptions } from "../../kubernetes/profile.ts";
import { withScratchFolder } from "../../lib/disk.ts";
import type { FileTree } from "../../model/files.ts";
import type { Finding } from "../../model/review.ts";
import { TrialRunner } from "../admission/trial-runner.ts";
import { discoverTargets } from "../discovery/discover.ts";
import { TemplateEngine } from "../discovery/helmfile/engine.ts";
import { addDeferredReleases, type TargetPair } from "../discovery/target-tree.ts";
import { ParseCache } from "../render/parse-cache.ts";
import { Renderer } from "../render/renderer.ts";
import { createRenderServices } from "../render/services.ts";
import type { RenderTools } from "../render/tools.ts";
import type { ReleaseSearch } from "../rules/rule.ts";
import { CrdIndex } from "./crd-index.ts";
import type { Sides } from "./revision-renderer.ts";
import { type ReviewDependencies, RevisionRenderer } from "./revision-renderer.ts";

export interface DiscoveryInput {
  /** Base is empty, because all of head is being checked. */
  isWholeRepository?: boolean;
  base: FileTree;
  head: FileTree;
  /** The tree that `config` came from, if that is not head. Review-only policies are read from it too. */
  tip?: FileTree;
  config: Config;
  git: GitSources;
  assumed: ClusterAssumptions;
  commits?: MergeCommits | undefined;
  /** Whether, given those findings, the review is to list the services whose versions change. */
  needsServices?(findings: readonly Finding[]): Promise<boolean>;
}

/** Every target of two trees, ready to render. */
export interface DiscoveredTargets {
  sides: Sides;
  /** Without the HelmReleases that the change cannot reach. */
  pairs: TargetPair[];
  /** `pairs`, and those of the other HelmReleases that may fit the search. */
  listPairs(search: ReleaseSearch): Promise<readonly TargetPair[]>;
  /** `pairs`, and all that `listPairs` has added so far. */
  seenPairs: ReadonlySet<TargetPair>;
  shared: ReviewDependencies;
  admission: TrialRunner;
}

/**
 * Discovers the targets and hands them to `work`. They can be rendered only until `work` ends, when the scratch
 * folder is removed.
 */
export function withDiscoveredTargets<Result>(
  input: DiscoveryInput,
  tools: RenderTools,
  work: (discovered: DiscoveredTargets) => Promise<Result>,
): Promise<Result> {
  const { config, git, assumed } = input;
  return withScratchFolder(async (scratch) => {
    const parseCache = new ParseCache(tools.parseMemory, tools.settings.cacheFolder, git.ownKey);
    const services = createRenderServices(tools, parseCache, scratch, config.helmVersion);
    const shared: ReviewDependencies = {
      ...services,
      config,
      assumed,
      git,
      renderer: new Renderer(services, git),
      crds: new CrdIndex(services.scanner),
      limits: tools.settings.limits,
      allowsHelmfileTemplates: tools.settings.helmfileTemplates,
      helmfileEngine: new TemplateEngine(services),
    };
    const sides = { base: new RevisionRenderer(input.base, shared), head: new RevisionRenderer(input.head, shared) };
    const admission = new TrialRunner(tools);
    const pairs = await discoverTargets(sides, shared);
    const seenPairs = new Set(pairs);
    const listPairs: DiscoveredTargets["listPairs"] = async (search) => {
      const all = await addDeferredReleases(pairs, search);
      if (all !== pairs) for (const pair of all) seenPairs.add(pair);
      return all;
    };
    const result = await work({ sides, shared, admission, pairs, listPairs, seenPairs });
    await parseCache.save(input.head.listFiles());
    return result;
  });
}

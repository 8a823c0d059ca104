import type { Config } from "../../config/schema.ts";
import type { MergeCommits } from "../../git/merge.ts";
import type { GitSources } from "../../git/repositories.ts";
import type { ClusterAssumptions } from "../../kubernetes/profile.ts";
import { withScratchFolder } from "../../lib/disk.ts";
import type { SandboxPolicy } from "../../lib/process/sandbox.ts";
import type { FileTree } from "../../model/files.ts";
import type { Finding } from "../../model/review.ts";
import { TrialRunner } from "../admission/trial-runner.ts";
import { TemplateEngine } from "../discovery/helmfile/engine.ts";
import { ParseCache, type ParseMemory } from "../render/parse-cache.ts";
import { Renderer } from "../render/renderer.ts";
import { createRenderServices } from "../render/services.ts";
import type { RenderTools } from "../render/tools.ts";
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

/** What discovers and renders the targets of two trees. */
export interface Workspace {
  sides: Sides;
  shared: ReviewDependencies;
  admission: TrialRunner;
  cacheFolder: string;
  parseMemory: ParseMemory;
  sandboxPolicy: SandboxPolicy;
}

/** Targets can be rendered only until `work` ends, when the scratch folder is removed. */
export function withWorkspace<Result>(
  input: DiscoveryInput,
  tools: RenderTools,
  work: (workspace: Workspace) => Promise<Result>,
): Promise<Result> {
  const { config, git, assumed } = input;
  const { cacheFolder, sandbox: sandboxPolicy } = tools.settings;
  const workIn = async (scratch: string): Promise<Result> => {
    const parseCache = new ParseCache(tools.parseMemory, cacheFolder, git.ownKey);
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
    const head = new RevisionRenderer(input.head, shared);
    const sides = { base: input.base === input.head ? head : new RevisionRenderer(input.base, shared), head };
    const result = await work({
      sides,
      shared,
      admission: new TrialRunner(tools),
      cacheFolder,
      parseMemory: tools.parseMemory,
      sandboxPolicy,
    });
    parseCache.save(input.head.listFiles());
    return result;
  };
  return withScratchFolder(workIn, { removesLater: true });
}

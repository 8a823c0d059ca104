import type { Config } from "../../config/schema.ts";
import { isVersionRange } from "../../git/version-range.ts";
import { getOrCreate, once } from "../../lib/collections.ts";
import { ignoreProblem, UserError } from "../../lib/errors.ts";
import { basename } from "../../lib/paths.ts";
import type { FileTree, TreeFile } from "../../model/files.ts";
import type { PinnedService } from "../../model/pin.ts";
import type { PolicyFolder } from "../../model/policy-folder.ts";
import { selectPromotedLeaves } from "../../versions/promoted-keys.ts";
import { findServices, findStage } from "../../versions/services.ts";
import { isEmpty, readVersions, stringifyValue } from "../../versions/version-file.ts";
import { runConftest } from "../admission/conftest.ts";
import { applyKyverno } from "../admission/kyverno-apply.ts";
import { parseApplication } from "../discovery/argocd/parse.ts";
import type { ParseCache } from "../render/parse-cache.ts";
import type { SourceReader } from "../render/source-reader.ts";
import type { Repositories, RuleContext, VersionsFile } from "../rules/rule.ts";
import type { TargetComparison } from "./comparison.ts";
import { CulpritFinder } from "./culprit-finder.ts";
import { createKustomizationQueries } from "./kustomizations.ts";
import { Locator } from "./locator.ts";
import type { ReviewTargets } from "./review-targets.ts";
import { createRevisionView } from "./revision-view.ts";
import { findStageEdits } from "./stage-edits.ts";
import { startTrial } from "./trial-render.ts";
import type { DiscoveryInput, Workspace } from "./workspace.ts";

interface Lookups {
  policyFolders: readonly PolicyFolder[];
  /** The services that leadline has promoted lately. Undefined where every service counts. */
  promoted: ReadonlySet<string> | undefined;
  findServices(): Promise<PinnedService[]>;
}

/** Wires up everything that rules may ask about. */
export function createRuleContext(
  input: DiscoveryInput,
  workspace: Workspace,
  targets: ReviewTargets,
  affected: TargetComparison[],
  { policyFolders, promoted, findServices }: Lookups,
): RuleContext {
  const { sides, shared, admission } = workspace;
  const locator = new Locator(sides, shared);
  const startHeadTrial: RuleContext["startTrial"] = (texts) => startTrial(sides.head, shared, texts);
  const culprits = new CulpritFinder(sides, affected, startHeadTrial);
  const answers = new Map<unknown, unknown>();
  const context: RuleContext = {
    once: <Answer>(question: (context: RuleContext) => Answer) =>
      getOrCreate(answers, question, () => question(context)) as Answer,
    config: input.config,
    policyFolders,
    isWholeRepository: input.isWholeRepository ?? false,
    affected,
    outlines: targets.outlines,
    omitsReleases: targets.pairs.some(({ deferred }) => deferred),
    base: createRevisionView(workspace, targets, "base"),
    head: createRevisionView(workspace, targets, "head"),
    locate: (target, resource, at) => locator.locate(target, resource, at),
    openChart: (source) => shared.renderer.openChart(source),
    kustomizations: createKustomizationQueries(shared.renderer, shared),
    ...createRepositoryQueries(input, shared.reader, shared.parseCache),
    locateCause: async (comparison, resource) =>
      (await culprits.find(comparison, resource)) ?? locator.guessCause(comparison),
    startTrial: startHeadTrial,
    tryAdmission: (trial) => admission.run(trial),
    applyKyverno: (run) => applyKyverno(run, shared.toolRunner),
    runConftest: (run) => runConftest(run, shared.toolRunner),
    findStageEdits: once(() => findStageEdits(input, promoted, findServices)),
  };
  return context;
}

/** Answers rules' questions about repositories, values and versions. */
function createRepositoryQueries(
  input: DiscoveryInput,
  reader: SourceReader,
  parseCache: ParseCache,
): Pick<RuleContext, "readApplication" | "repositories" | "getVersionsFiles" | "readValuesFile" | "isPromoted"> {
  const bySide = new Map<string, Map<string, VersionsFile>>();
  return {
    readApplication: ({ body }) => parseCache.getOrDerive(body, parseApplication).declared,
    repositories: createRepositories(input),
    getVersionsFiles: (side) =>
      getOrCreate(bySide, side, () =>
        findVersionsFiles(input[side], input.config, basename(input.git.ownAddress ?? "")),
      ),
    isPromoted: async (path) => !input.commits || (await input.commits.readLastEdit(path)).isPromotion,
    readValuesFile: async (file) => (await reader.readDocuments(file).catch(ignoreProblem))?.[0] ?? null,
  };
}

function createRepositories({ git, head }: DiscoveryInput): Repositories {
  return {
    ownAddress: git.ownAddress,
    isOwn: (url) => git.isOwn(url),
    open: (url, revision) => git.open(url, revision, head).catch(ignoreProblem),
    async getRevisionKind(url, revision) {
      if (git.follows(url, revision)) return "followed";
      return (
        (await git.getRevisionKind(url, revision).catch(ignoreProblem)) ??
        (isVersionRange(revision) ? "range" : undefined)
      );
    },
  };
}

function findVersionsFiles(tree: FileTree, config: Config, repository: string): Map<string, VersionsFile> {
  const found = new Map<string, VersionsFile>();
  for (const service of findServices(tree, config, repository)) {
    for (const { environment, path, file, ...stage } of service.stages) {
      const previous = found.get(findStage(service, stage.previous)?.path ?? "");
      found.set(path, {
        service: service.name,
        environment,
        path,
        file,
        previous,
        readVersions: once(() => readPromotedVersions(file, config)),
      });
    }
  }
  return found;
}

async function readPromotedVersions(
  file: TreeFile | undefined,
  config: Config,
): ReturnType<VersionsFile["readVersions"]> {
  try {
    const leaves = selectPromotedLeaves(await readVersions(file), config.promotion.keys);
    return leaves.map((leaf) => ({ at: leaf.at, text: isEmpty(leaf) ? "" : stringifyValue(leaf.value) }));
  } catch (error) {
    return error instanceof UserError ? undefined : ignoreProblem(error);
  }
}

import type { Config } from "../../config/schema.ts";
import type { ClusterProfile } from "../../kubernetes/profile.ts";
import type { AdmissionTrial, ObjectVerdicts } from "../../kubernetes/throwaway/trial.ts";
import type { Position } from "../../lib/errors.ts";
import type { Json, JsonObject, PathSegment } from "../../lib/json.ts";
import type { DeclaredApplication } from "../../model/application.ts";
import type { FileSet, FileTree, TreeFile } from "../../model/files.ts";
import type { PolicyFolder } from "../../model/policy-folder.ts";
import type { KyvernoAnswer, KyvernoRun, RegoAnswer, RegoRun } from "../../model/policy-runs.ts";
import type { Resource } from "../../model/resource.ts";
import type { Folder, HelmSource, KustomizeSource, Target, TargetOutline } from "../../model/target.ts";
import type { Stage } from "../../versions/stage.ts";
import type { Comparison, Rendering } from "./comparison.ts";

/** Everything that a rule may ask about the review. */
export interface RuleContext {
  /** What an Argo CD Application says, also one that is no target. A target has the same as its `application`. */
  readApplication(application: Resource): DeclaredApplication;
  kustomizations: Kustomizations;
  repositories: Repositories;
  /** The versions files of all services, by path. */
  getVersionsFiles(side: "base" | "head"): ReadonlyMap<string, VersionsFile>;
  /** The versions that the change edits, of the services that are promoted with leadline. */
  findStageEdits(): Promise<EditedStage[]>;
  /** Whether a promotion, and no person, made the change to that file. */
  isPromoted(path: string): Promise<boolean>;
  /** The chart with its subcharts in place. Undefined if it, or one of them, is out of reach. */
  openChart(source: HelmSource): Promise<ChartFiles | undefined>;
  /** A values file, parsed once. Null if it is empty or does not parse. */
  readValuesFile(file: TreeFile): Promise<Json>;
  config: Config;
  /** The review-only policies, as the target branch has them. */
  policyFolders: readonly PolicyFolder[];
  /** All of head is being checked, so base is empty. */
  isWholeRepository: boolean;
  affected: readonly Comparison[];
  /** Of every target at base or at head, but for the HelmReleases that the change cannot reach. */
  outlines: readonly TargetOutline[];
  /** Whether there are such HelmReleases. */
  omitsReleases: boolean;
  /** Computes `question` once for the whole review. The function is the cache key, so pass a top-level function. */
  once<Answer>(question: (context: RuleContext) => Answer): Answer;
  base: RevisionView;
  head: RevisionView;
  /** The source line of a field of an object at head, or the nearest line that is known. */
  locate(target: Target, resource: Resource, at: readonly PathSegment[]): Promise<Position>;
  /** The edit that changed the object `Kind/name` or broke the render, or else that made the target part of the review. */
  locateCause(comparison: Comparison, resource?: string): Promise<Position>;
  /** Takes new texts by path, where undefined deletes the file. It is slow: discovery and renders run again. */
  startTrial(texts: ReadonlyMap<string, string | undefined>): Promise<Trial>;
  /**
   * A throwaway API server's verdicts on the trial's objects, in their order. It takes seconds, so ask once for a
   * cluster. Throws a `ProblemError` if the server fails, and a `MachineError` if it cannot be had.
   */
  tryAdmission(trial: AdmissionTrial): Promise<ObjectVerdicts[]>;
  /** These two throw a `ProblemError` past a limit, and a `MachineError` if the program cannot be had. */
  applyKyverno(run: KyvernoRun): Promise<KyvernoAnswer>;
  runConftest(run: RegoRun): Promise<RegoAnswer>;
}

/** The files of a chart. Those of its subcharts are among them, under `charts/`. */
export interface ChartFiles {
  name: string;
  files: FileSet;
  /** By alias, and by name. */
  subcharts: ReadonlyMap<string, ChartFiles>;
}

/** An object with the target that renders it. */
export interface TargetResource {
  target: Target;
  resource: Resource;
}

/** Which targets a rule needs. It only spares work: more targets may be listed, so the rule still checks each. */
export interface TargetSearch {
  /** For a HelmRelease that the change cannot reach, it is asked about the Kustomization that holds it. */
  isNear?(target: TargetOutline): boolean;
  /** Kinds of which the target's files must name one. */
  kinds?: readonly string[] | undefined;
  /** A target with a part that must be downloaded counts too, whatever kinds its files name. */
  includesDownloads?: boolean;
  /** Paths of which the target must read one, as a chart's file or as values. */
  reading?: readonly string[];
  /** Its deployer must take values from a Secret, as only Flux does. */
  readsSecrets?: boolean;
  /** A text that the target's files or its namespace must have. */
  mentioning?: string | RegExp | undefined;
}

/** The whole repository at base or at head. Each answer is computed on first use, and then cached. */
export interface RevisionView {
  tree: FileTree;
  /**
   * The targets that are affected or whose declaration changes, those above them, and all that nothing declares. Whether
   * it has any other depends on the cache, so no finding may.
   */
  listedTargets: readonly Target[];
  /** Every target that may fit the search, including those that are unaffected or fail to render. */
  listTargets(search: TargetSearch): Promise<readonly Target[]>;
  getClusterProfile(target: Target): ClusterProfile;
  /** The files that the target reads, except those that must be downloaded. */
  listFiles(target: Target): Promise<TreeFile[]>;
  /** The files of one source's chart, by their paths in it. Undefined if the source is no chart, or cannot be read. */
  loadChartFiles(target: Target, sourceIndex: number): Promise<FileSet | undefined>;
  /** Whether one of the target's files contains the text, or matches the pattern. */
  mentions(target: Target, text: string | RegExp): Promise<boolean>;
  /** Whether the target's files name one of the kinds. Nothing is downloaded or rendered. */
  mayRender(target: Target, kinds: readonly string[]): Promise<boolean>;
  /** Whether the target has a part whose text is not at hand, such as a chart that must be downloaded. */
  hasUnreadParts(target: Target): Promise<boolean>;
  /** Also takes an edited copy of a target, which costs one render and no discovery. */
  render(target: Target): Promise<Rendering>;
  /** A second render, in which random and clock values differ. It costs nothing where no template draws any. */
  renderAgain(target: Target): Promise<Rendering>;
  /**
   * Renders every target whose files mention the kind. That is slow for a common kind. `among` lists the only ones to
   * search, or tests each as `TargetSearch.isNear` does.
   */
  findObjectsByKind(
    kind: string,
    among?: readonly Target[] | ((target: TargetOutline) => boolean),
  ): Promise<TargetResource[]>;
  /** Objects in plain manifests, deployed or not. Nothing is rendered. `mentioning` skips files that lack that second kind. */
  findPlainObjects(kind: string, mentioning?: string): Promise<Resource[]>;
}

/** One environment of a service, and the one before it, on both sides of the change. */
export interface EditedStage {
  service: string;
  head: { stage: Stage; previous: Stage | undefined };
  base: { stage: Stage | undefined; previous: Stage | undefined };
}

/** One environment's versions file, in its service's chain of promotion. */
export interface VersionsFile {
  service: string;
  environment: string;
  path: string;
  /** Undefined where the environment has no such file yet. */
  file: TreeFile | undefined;
  /** Undefined in the first environment, and where the order is not known. */
  previous: VersionsFile | undefined;
  /** The keys that a promotion moves, with `""` for an empty one. Undefined if the file does not parse. */
  readVersions(): Promise<{ at: PathSegment[]; text: string }[] | undefined>;
}

/** `followed`: the branch that this change is merged into. */
export type RevisionKind = "followed" | "branch" | "tag" | "commit" | "range";

/** The git repositories that manifests name. A method gives undefined for a repository that cannot be read. */
export interface Repositories {
  /** The address of the repository under review, as `host/path`. */
  ownAddress: string | undefined;
  isOwn(url: string): boolean;
  getRevisionKind(url: string, revision: string): Promise<RevisionKind | undefined>;
  /** The files of that revision, as they will be after the merge. */
  open(url: string, revision: string): Promise<FileTree | undefined>;
}

/** One kustomization among those that a build reads. */
export interface KustomizeLayer {
  folder: Folder;
  file: TreeFile;
  fields: JsonObject;
}

export interface Kustomizations {
  /** The kustomization in that folder, and all that it includes from the same tree. */
  listLayers(folder: Folder): Promise<KustomizeLayer[]>;
  /** The releases that the layer's `helmCharts` render. */
  listReleases(layer: KustomizeLayer): HelmSource[];
  /** Equal keys mean equal files, in the kustomization and in all that it includes. */
  getKey(folder: Folder): Promise<string>;
  /** What the layer would build with these fields in place of its own, such as its bases alone. Empty if the build fails. */
  build(
    layer: KustomizeLayer,
    fields: JsonObject,
    source: KustomizeSource,
    cluster: ClusterProfile,
  ): Promise<JsonObject[]>;
}

/** Head with some files rewritten, so that a rule can test a fix before it suggests it. */
export interface Trial {
  /** Renders the target with that id. */
  render(id: string): Promise<Rendering | undefined>;
  /** Every target that the rewritten files affect, as head has it and as the trial does. */
  compare(): Promise<{ actual: Rendering; tried: Rendering }[]>;
}

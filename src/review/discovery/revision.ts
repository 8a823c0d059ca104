import type { FileTree, TreeFile } from "../../model/files.ts";
import type { Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import type { FileHints } from "../render/hints.ts";
import type { Plan } from "../render/plan.ts";
import type { TemplateHints } from "../render/template-hints.ts";
import type { Rendering, TargetResource } from "../rules/rule.ts";
import type { DeployerServices } from "./deployer.ts";

/** What discovery needs of base or head. The pipeline's `RevisionRenderer` provides it. */
export interface Revision {
  readonly tree: FileTree;
  /** What any discovery of this review has worked out from the tree, by the function that did so. */
  readonly answers: Map<unknown, unknown>;
  getPlans(target: Target): Promise<Plan[]>;
  listFiles(target: Target): Promise<TreeFile[]>;
  /** Equal at base and head if the change leaves the target's inputs alone. */
  getRenderKey(target: Target): Promise<string>;
  /** Equal at base and head if the change leaves the repository's CRDs alone. */
  getCrdsKey(): Promise<string>;
  /** Whether the target's files name one of the kinds. Nothing is rendered or downloaded to find out. */
  mayRender(target: Target, kinds: readonly string[]): Promise<boolean>;
  listPossibleKinds(target: Target): Promise<ReadonlySet<string> | undefined>;
  hasUnreadParts(target: Target): Promise<boolean>;
  getHints(target: Target): Promise<TemplateHints>;
  /** The targets that have been rendered so far. */
  listRendered(): Set<Target>;
  renderDefault(target: Target): Promise<{ rendering: Rendering }>;
  /** The APIs that the target's charts ask about, and that CRDs in the repository provide. */
  findRepositoryApis(target: Target): Promise<string[]>;
  findObjectsByKind(targets: readonly Target[], kind: string, name?: string): Promise<TargetResource[]>;
  /** The objects of a kind in plain manifests anywhere in the repository. */
  findPlainObjects(kind: string, test?: (hints: FileHints) => boolean): Promise<Resource[]>;
  findPlainObjectsIn(paths: readonly string[], kinds: readonly string[]): Promise<Resource[]>;
}

export interface Revisions {
  readonly base: Revision;
  readonly head: Revision;
}

/** What discovery uses for both base and head. */
export interface DiscoveryDependencies extends DeployerServices {
  limits: { targets: number };
  /** No HelmRelease is deferred, because the caller needs them all. */
  listsAllReleases?: boolean;
}

import type { Config } from "../../config/schema.ts";
import type { GitSources } from "../../git/repositories.ts";
import type { ClusterAssumptions } from "../../kubernetes/profile.ts";
import type { FileTree } from "../../model/files.ts";
import type { Resource } from "../../model/resource.ts";
import type { Target } from "../../model/target.ts";
import type { FileHints } from "../render/hints.ts";
import type { RenderServices } from "../render/services.ts";
import type { TemplateEngine } from "./helmfile/engine.ts";

/** Turns the objects or files of one deployment tool into the targets that they ask for. */
export interface Deployer {
  /** The kinds of object that declare targets. A target whose text names none of them is not searched. */
  kinds: readonly string[];
  declares(resource: Resource): boolean;
  /** Never fails: a faulty object gives a target with an unrenderable source. May be called more than once for one object. */
  declare(resource: Resource, context: DeclarationContext): Promise<DeclaredTarget>;
  /** Whether an object that nothing is known to deploy is only a patch for another object. */
  isPatch?(resource: Resource): boolean;
  /** The declaring objects that a target is known to render, found without rendering it. */
  findImplied?(target: Target, context: FileContext): Promise<Resource[]>;
  /**
   * For a tool whose targets are declared by files of its own, and not by objects. With `entryPoints` it may leave out
   * the other files' targets, and names and environments that depend on those may then differ.
   */
  findTargets?(context: FileContext, entryPoints?: ReadonlySet<string | undefined>): Promise<Target[]>;
}

/** What a deployer works with, the same at base and head. */
export interface DeployerServices extends RenderServices {
  config: Config;
  assumed: ClusterAssumptions;
  git: GitSources;
  /** Whether the operator lets the real helmfile evaluate the templates that `helmfileEngine` refuses. */
  allowsHelmfileTemplates: boolean;
  helmfileEngine: TemplateEngine;
}

/** What a deployer may read to find and declare targets. */
export interface FileContext extends DeployerServices {
  /** The repository under review, at base or head. */
  tree: FileTree;
  /** The objects of a kind in plain manifests anywhere in the repository, deployed or not. */
  findPlainObjects(kind: string, test?: (hints: FileHints) => boolean): Promise<Resource[]>;
  /** Calls `question` once for this revision, and keeps the answer. It must be a named function. */
  once<Answer>(question: (context: FileContext) => Answer): Answer;
}

export interface DeclarationContext extends FileContext {
  /** The target that renders the object. */
  parent: Target;
  /** An object that a kustomization or folder under the same root renders. If there is none, `declare` may be called again once more targets are known. */
  find(kind: string, name: string, namespace: string | undefined): Promise<Resource | undefined>;
  findAll(kind: string): Promise<Resource[]>;
  /** The objects that the same root deploys to the parent's cluster. Only charts that go to `namespace` are searched. */
  findInCluster(kinds: readonly string[], namespace: string | undefined): Promise<Resource[]>;
}

/** The part of a target that its deployer works out. `TargetResolver` adds the id, parent and environment. */
export type DeclaredTarget = Pick<
  Target,
  | "name"
  | "deployer"
  | "application"
  | "cluster"
  | "namespace"
  | "sources"
  | "policy"
  | "ignoredFields"
  | "ignoredDrift"
  | "namespaceSetup"
  | "installation"
>;

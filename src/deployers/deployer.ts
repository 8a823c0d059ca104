import type { FileTree } from "../model/files.ts";
import type { Resource } from "../model/resource.ts";
import type { Target } from "../model/target.ts";
import type { GitSources } from "../sources/git-sources.ts";

/** Turns the objects of one deployment tool into the targets that they ask for. */
export interface Deployer {
  /** The kinds that `declare` answers for. A target whose text names none of them is not searched. */
  kinds: readonly string[];
  /** Nothing if the object is not this deployer's. A faulty object gives a target with an unrenderable source. */
  declare(resource: Resource, context: DeclarationContext): Promise<DeclaredTarget[]>;
}

export interface DeclarationContext {
  /** The repository under review, at this side. */
  tree: FileTree;
  /** The target that renders the object. */
  parent: Target;
  git: GitSources;
}

export type DeclaredTarget = Pick<Target, "name" | "deployer" | "cluster" | "namespace" | "sources" | "policy">;

// A discovery, saved so that the next review need list only the targets that its change affects.
// docs/contribute/architecture.md says when it may be used.
import type { RevisionLookup } from "../../../git/repositories.ts";
import type { ProgramSpec } from "../../../lib/process/programs.ts";
import type { Deployment } from "../../../model/review.ts";
import type { TargetOutline } from "../../../model/target.ts";
import type { Inventory } from "../standalone/inventory.ts";

/** What a result depended on outside the repository. */
export interface Surroundings {
  /** What other repositories and revisions gave. */
  lookups: RevisionLookup[];
  programs: { spec: ProgramSpec; version: string }[];
}

/** What discovery depended on. While none of it differs, discovery finds the same targets. */
export interface DiscoveryInputs extends Surroundings {
  /** The content id of every file, by its path. */
  fileIds: Map<string, string>;
  /** The links and submodules. */
  pointers: string;
  /** The content ids of the files that were read, beyond their traits. */
  readIds: Set<string>;
}

/** A target that an object or a helmfile declares. */
export interface IndexedTarget extends TargetOutline {
  /** The name of the object that declares it. */
  declaredAs: string | undefined;
  entryPoint: string | undefined;
  /** Its parent is a standalone target, whose id a declared target may have too. */
  isBelowStandalone: boolean;
  /** The kinds that it may render, with spaces between them. Undefined if it may render any. */
  kinds: string | undefined;
  hasUnreadParts: boolean;
  /** Its deployer looked at objects of other targets, so its whole root must be listed with it. */
  needsNeighbours: boolean;
  /** Set where downloads or random values went into the render that declares its children: a digest of them. */
  volatileChildren: string | undefined;
}

/** An inventory with each file given by its path. */
export type SavedInventory = Omit<Inventory, "tree" | "kustomizations" | "manifests" | "unreadable"> &
  Record<"kustomizations" | "manifests", string[]>;

/** It is plain data. */
export interface TargetIndex {
  /** Tells it from any other index, for what is worked out from it and saved. */
  id: string;
  inputs: DiscoveryInputs;
  inventory: SavedInventory;
  /** For each path that is no target of its own, how many declared targets deploy it. */
  claimCounts: Map<string, number>;
  /** The cluster of each standalone target that shares one with others, by its id. */
  joinedClusters: Map<string, TargetOutline["cluster"]>;
  /** The `volatileChildren` of standalone targets, by id. */
  volatileRoots: Map<string, string>;
  /** Parents come before their children. */
  declared: IndexedTarget[];
  /** By path, the positions in `declared` of the targets that read the file. */
  readers: Map<string, number[]>;
  /** By path, the ids of the standalone targets that read the file. */
  standaloneReaders: Map<string, string[]>;
  /** Of the declared targets. */
  deployments: Deployment[];
}

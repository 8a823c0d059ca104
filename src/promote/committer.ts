import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import type { Commit } from "../forges/forge.ts";
import type { FileTree } from "../model/files.ts";
import type { Review } from "../model/review.ts";
import type { Git } from "../sources/git.ts";
import type { MergeSides } from "../sources/merge.ts";
import { nameOf } from "../system/paths.ts";
import { findServices, type Service } from "../versions/services.ts";

/** A GitOps repository's default branch, and the means to write to it: a forge's API, or git. */
export interface Committer {
  /** Tells it from every other repository, and survives a rename. */
  id: string;
  repository: string;
  branch: string;
  /** Holds the history of every tree that `latest` has given. */
  git: Git;
  /** Read afresh on every call. */
  latest(): Promise<FileTree>;
  review(sides: MergeSides): Promise<Review>;
  /** Keeps our other writers off the branch until `work` ends, where they can be known. */
  exclusively<Result>(work: () => Promise<Result>): Promise<Result>;
  /** Returns the commit's id. Throws a `ForgeError` of kind `conflict` if it lost a race, or `protected`. */
  commit(edit: Commit): Promise<string>;
  /** Puts the commit on a branch of its own. Returns its merge request, if one can be opened from here. */
  propose(edit: Commit, proposal: Proposal): Promise<{ url: string; number: number } | undefined>;
  commitUrl(id: string): string | undefined;
}

export interface Proposal {
  branch: string;
  title: string;
  body: string;
}

/** The versions in one tree, under the default branch's settings. */
export interface Fleet {
  tree: FileTree;
  /** The default branch, which `config` and the freezes come from. */
  tip: FileTree;
  config: Config;
  services: Service[];
  named: ReadonlyMap<string, Service>;
}

export function fleetIn(
  tree: FileTree,
  { tip, config }: Pick<Fleet, "tip" | "config">,
  { repository }: Pick<Committer, "repository">,
): Fleet {
  const services = findServices(tree, config, nameOf(repository));
  return { tree, tip, config, services, named: new Map(services.map((service) => [service.name, service])) };
}

/** Throws a `UserError` if the settings have a mistake, since the gates are among them. */
export async function latestFleet(committer: Committer): Promise<Fleet> {
  const tree = await committer.latest();
  return fleetIn(tree, { tip: tree, config: (await loadConfig(tree)).config }, committer);
}

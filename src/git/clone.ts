import { basename, resolve } from "node:path";
import type { Settings } from "../config/settings.ts";
import { UserError } from "../lib/errors.ts";
import type { Environment } from "../lib/process/run.ts";
import { code, formatList } from "../lib/text.ts";
import { isRemoteUrl, normalizeGitAddress } from "./address.ts";
import { Git } from "./command.ts";
import { createCloneGit } from "./local.ts";
import { createUserRemote, Mirror } from "./mirror.ts";

const USUAL_BRANCHES: readonly string[] = ["main", "master"];
const NO_BRANCH = "This repository has no default branch. Give it a first commit on `main`.";

/** A repository on this machine, and where its default branch lives. */
export interface Clone {
  git: Git;
  /** A remote's name or address. Undefined where the branch is read from `ref` alone. */
  remote: string | undefined;
  url: string | undefined;
  branch: string;
  /** The local ref that stands for the branch. */
  ref: string;
  /** The repository's name, for messages. */
  name: string;
}

/** Finds the remote and default branch of the clone in `folder`. With `offline`, the last fetched branch is used. */
export async function inspectClone(
  folder: string,
  wantedRemote: string | undefined,
  env: Environment,
  offline: boolean,
): Promise<Clone> {
  const inside = createCloneGit(folder, env);
  const [listing, workTree, bare] = await Promise.all([
    inside.tryReadOutput(["remote"]),
    inside.tryReadOutput(["rev-parse", "--show-toplevel"]),
    inside.tryReadOutput(["rev-parse", "--is-bare-repository"]),
  ]);
  if (listing === undefined) throw new UserError(`${folder} is no git repository. Name one with --repo.`);
  const git = new Git(workTree ?? folder, inside.env);
  const remotes = listing.split("\n").filter(Boolean);
  const remote = wantedRemote ?? (remotes.length === 1 ? remotes[0] : remotes.find((name) => name === "origin"));
  if (remote === undefined ? remotes.length > 0 : !remotes.includes(remote))
    throw new UserError(
      `Name one of this clone's remotes with --remote. It has ${formatList(remotes.map(code)) || "none"}.`,
    );

  const url = remote && (await git.readOutput(["config", `remote.${remote}.url`]));
  const name =
    url && isRemoteUrl(url) ? normalizeGitAddress(url).replace(/^[^/]*\//, "") : basename(url ?? git.folder, ".git");
  if (remote && !offline) return inspectRemote(git, remote, url, name);
  const prefix = remote ? `refs/remotes/${remote}/` : "refs/heads/";
  const head = await git.tryReadOutput(["symbolic-ref", "--quiet", remote ? `${prefix}HEAD` : "HEAD"]);
  const usual = USUAL_BRANCHES.map((branch) => prefix + branch);
  // A work tree's HEAD is whichever branch is checked out, so it is tried last.
  const candidates = remote || bare === "true" ? [head, ...usual] : [...usual, head];
  for (const ref of candidates) {
    if (ref && (await git.resolveCommit(ref)))
      return { git, remote: undefined, url, name, ref, branch: ref.slice(prefix.length) };
  }
  throw new UserError(NO_BRANCH);
}

async function inspectRemote(git: Git, remote: string, url: string | undefined, name: string): Promise<Clone> {
  const usual = USUAL_BRANCHES.map((branch) => `refs/heads/${branch}`);
  const listing = await git.readOutput(["ls-remote", "--symref", "--", remote, "HEAD", ...usual]);
  const rows = listing.split("\n");
  const ref =
    /^ref: (\S+)\tHEAD$/m.exec(listing)?.[1] ?? usual.find((known) => rows.some((row) => row.endsWith(`\t${known}`)));
  if (!ref) throw new UserError(NO_BRANCH);
  return { git, remote, url, name, ref, branch: ref.replace(/^refs\/heads\//, "") };
}

/** Opens another repository, given by address or by its path on the same host as `own`. Undefined if it is `own`. */
export async function openSiblingClone(
  own: Clone,
  pathOrAddress: string,
  copies: readonly { url: string; folder: string }[],
  { cacheFolder, env }: Pick<Settings, "cacheFolder" | "env">,
): Promise<Clone | undefined> {
  const isNamed = (url: string | undefined): boolean =>
    `/${normalizeGitAddress(url ?? "")}`.endsWith(`/${normalizeGitAddress(pathOrAddress)}`);
  if (isNamed(own.url)) return undefined;
  const copy = copies.find(({ url }) => isNamed(url));
  if (copy) return inspectClone(resolve(copy.folder), undefined, env, false);
  const site = /^([a-z]+:\/\/[^/]+\/|[^/]+:)/i.exec(own.url ?? "")?.[1];
  const url = isRemoteUrl(pathOrAddress) ? pathOrAddress : `${site}${pathOrAddress.replace(/\.git$/, "")}.git`;
  if (!isRemoteUrl(url))
    throw new UserError(
      `The address of ${code(pathOrAddress)} is not known. Give it in full as \`promotion.repository\`, or pass ${code(`--map-repo ${pathOrAddress}=DIR`)}.`,
    );
  const { git } = await Mirror.open(cacheFolder, ["user", normalizeGitAddress(url)], createUserRemote(url, env));
  return inspectRemote(git, url, url, normalizeGitAddress(url).replace(/^[^/]*\//, ""));
}

import { realpathSync } from "node:fs";
import { join, resolve } from "node:path";
import { createUserDownloadPolicy } from "../charts/download-policy.ts";
import { Fetcher } from "../charts/fetcher.ts";
import type { Settings } from "../config/settings.ts";
import { isRemoteUrl, normalizeGitAddress } from "../git/address.ts";
import type { Git } from "../git/command.ts";
import { commitWorkTree, createCloneGit, listFollowedRevisions, listRemoteUrls, openClone } from "../git/local.ts";
import { buildMergeSides, type MergeSides } from "../git/merge.ts";
import { createUserRemote, Mirror } from "../git/mirror.ts";
import { GitSources } from "../git/repositories.ts";
import { Repository } from "../git/repository.ts";
import { createCloneRevisionSource, createMirrorRevisionSource, type RevisionSource } from "../git/revisions.ts";
import { digest } from "../lib/digest.ts";
import { withScratchFolder } from "../lib/disk.ts";
import { UserError, uncheckableError } from "../lib/errors.ts";
import { code } from "../lib/text.ts";

export interface LocalOptions {
  repo: string;
  /** Undefined to look at head alone. */
  base: string | undefined;
  head?: string;
  /** The default branch, where the caller knows that `base` is on it. */
  branch?: string;
  /** Repository addresses, each with the local folder to read instead. */
  mapRepo: { url: string; folder: string }[];
  offline?: boolean;
}

/** Opens a clone, and the repositories that its manifests name, for as long as `work` runs. */
export function withLocalRepository<Result>(
  options: LocalOptions,
  settings: Settings,
  work: (trees: MergeSides, git: GitSources) => Promise<Result>,
): Promise<Result> {
  return withScratchFolder(async (scratch) => {
    const opening = openClone(resolve(options.repo), settings.env, scratch);
    const reading = readRevisions(createCloneGit(resolve(options.repo), settings.env), options);
    // If the folder is no repository, that is the error to show.
    await Promise.allSettled([opening, reading]);
    const git = await opening;
    const [base, givenHead, ownUrls, followed] = await reading;
    const head = givenHead ?? (await findOwnHead(git, scratch, base === undefined));
    const repository = new Repository(git);
    return withLocalSources({ repository, ownUrls, followed }, options, settings, async (sources) =>
      work(await buildMergeSides(repository, base ?? head, head), sources),
    ).finally(() => repository.close());
  });
}

/** The repository under review, its addresses, and the revisions under which deployers follow its target branch. */
interface OwnRepository {
  repository: Repository;
  ownUrls: readonly string[];
  followed: string[];
}

/** Opens the repositories that the manifests name, for as long as `work` runs. */
export function withLocalSources<Result>(
  { repository, followed, ...own }: OwnRepository,
  options: Pick<LocalOptions, "mapRepo" | "offline">,
  settings: Settings,
  work: (git: GitSources) => Promise<Result>,
): Promise<Result> {
  return withScratchFolder(async (scratch) => {
    const { git } = repository;
    const ownUrls = [...own.ownUrls];
    const mapped = new Map<string, Git>();
    for (const { url, folder } of options.mapRepo) {
      if (resolve(folder) === git.folder) {
        ownUrls.push(url);
        continue;
      }
      const other = await openClone(resolve(folder), settings.env, join(scratch, digest(folder)), "--map-repo");
      if ((await getCommonGitFolder(other)) === (await getCommonGitFolder(git))) ownUrls.push(url);
      else mapped.set(normalizeGitAddress(url), other);
    }
    const sources = new GitSources({
      ownUrls,
      followed,
      own: createCloneRevisionSource(repository),
      fetcher: new Fetcher(settings, createUserDownloadPolicy(options.offline === true)),
      openOther: (url) => openOtherRepository(url, mapped.get(normalizeGitAddress(url)), options, settings),
    });
    try {
      return await work(sources);
    } finally {
      await sources.close();
    }
  });
}

function readRevisions(
  git: Git,
  { base, head, branch }: LocalOptions,
): Promise<[base: string | undefined, head: string | undefined, ownUrls: string[], followed: string[]]> {
  return Promise.all([
    base === undefined ? undefined : resolveCommit(git, base, "--base"),
    head ? resolveCommit(git, head, "--head") : undefined,
    listRemoteUrls(git),
    branch ? ["HEAD", branch] : listFollowedRevisions(git, base ?? "HEAD"),
  ]);
}

/** The work tree, or the `HEAD` of a bare repository where there is nothing to compare it with. */
async function findOwnHead(git: Git, scratch: string, isAlone: boolean): Promise<string> {
  const isBare = isAlone && (await git.readOutput(["rev-parse", "--is-bare-repository"])) === "true";
  return isBare ? resolveCommit(git, "HEAD", "--head") : commitWorkTree(git, scratch);
}

async function resolveCommit(git: Git, revision: string, flag: string): Promise<string> {
  const commit = await git.resolveCommit(revision);
  if (commit) return commit;
  const isOnOrigin = await git.resolveCommit(`origin/${revision}`);
  const advice = isOnOrigin ? `Did you mean origin/${revision}?` : "Correct it, or fetch it first.";
  throw new UserError(`${flag} ${revision} names no commit in ${git.folder}. ${advice}`);
}

/** All work trees of one repository share this folder, so it tells whether two paths are the same repository. */
async function getCommonGitFolder(git: Git): Promise<string> {
  return realpathSync(await git.readOutput(["rev-parse", "--path-format=absolute", "--git-common-dir"]));
}

/** Opens a repository that a manifest names: from its `--map-repo` clone if there is one, else from a mirror. */
export async function openOtherRepository(
  url: string,
  clone: Git | undefined,
  options: Pick<LocalOptions, "offline">,
  settings: Settings,
): Promise<RevisionSource> {
  if (clone) return createCloneRevisionSource(new Repository(clone));
  const address = normalizeGitAddress(url);
  const fix = `If you have a copy, or it is this very repository, pass ${code(`--map-repo ${address}=DIR`)}.`;
  if (options.offline)
    throw uncheckableError(`${code(address)} is not read with \`--offline\`.`, {
      fix,
      outOfReach: { address, reason: "cannot be read with `--offline`" },
    });
  if (!isRemoteUrl(url))
    throw uncheckableError(`${code(address)} is not an HTTP or SSH address, so it is not read.`, { fix });
  return createMirrorRevisionSource(
    await Mirror.open(settings.cacheFolder, ["user", address], createUserRemote(url, settings.env)),
  );
}

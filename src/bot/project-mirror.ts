import picomatch from "picomatch";
import { createBotDownloadPolicy, createSourceRefusal, NOT_NAMED } from "../charts/download-policy.ts";
import { Fetcher, type Network } from "../charts/fetcher.ts";
import { findNamedSources, type NamedSources } from "../charts/named-sources.ts";
import type { SourceGrant } from "../config/bot-settings.ts";
import type { Settings } from "../config/settings.ts";
import { ForgeError, type MergeGroup, type MergeRequest, type Project, type ProjectRef } from "../forges/forge.ts";
import { isRemoteUrl, normalizeGitAddress } from "../git/address.ts";
import { GitError } from "../git/command.ts";
import { readLastEdit } from "../git/commit-message.ts";
import type { GitLaunchers } from "../git/launchers.ts";
import { buildMergeSides, type MergeSides } from "../git/merge.ts";
import { createIsolatedRemote, Mirror } from "../git/mirror.ts";
import { GitSources } from "../git/repositories.ts";
import { Repository } from "../git/repository.ts";
import { createMirrorRevisionSource, type RevisionSource } from "../git/revisions.ts";
import type { SnapshotMemory } from "../git/snapshot-memory.ts";
import { once } from "../lib/collections.ts";
import { UserError } from "../lib/errors.ts";

const NEEDS_LOGIN = /could not read Username|Authentication failed|not found|error: 40[134]/i;

/** What all the mirrors of a process share. */
export interface MirrorTools {
  settings: Settings;
  gitLaunchers?: GitLaunchers;
  snapshotMemory?: SnapshotMemory;
}

/** The local git mirror of a forge's repository, open for one job. Close it when done. */
export class ProjectMirror {
  readonly repository: Repository;
  readonly #project: Project;
  readonly #mirror: Mirror;
  readonly #settings: Settings;
  readonly #launchers: GitLaunchers | undefined;
  readonly #memory: SnapshotMemory | undefined;
  readonly #forks: boolean;

  private constructor(project: Project, mirror: Mirror, tools: MirrorTools, forks: boolean) {
    this.#forks = forks;
    this.#project = project;
    this.#mirror = mirror;
    this.#settings = tools.settings;
    this.#launchers = tools.gitLaunchers;
    this.#memory = tools.snapshotMemory;
    this.repository = new Repository(mirror.git, { memory: this.#memory });
  }

  /** Unless `forks` is true, a fork's commits are not fetched until someone has merged them. */
  static async open(project: Project, ref: ProjectRef, tools: MirrorTools, forks = false): Promise<ProjectMirror> {
    const { settings, gitLaunchers: launchers } = tools;
    const { url, authorization } = project.getGitAccess(project.path);
    const identity = [ref.forge, new URL(url).origin, ref.id];
    const remote = { ...createIsolatedRemote(url, settings.env, authorization), maxMiB: settings.limits.repositoryMiB };
    const mirror = await Mirror.open(settings.cacheFolder, identity, {
      ...remote,
      launchers,
      outage: createOutageError,
    });
    return new ProjectMirror(project, mirror, tools, forks);
  }

  refusesFork({ fromFork, state }: MergeRequest): boolean {
    return fromFork && state !== "merged" && !this.#forks;
  }

  /** Fetches a merge request, and returns its base, its merge result and the tip of its target branch. */
  async fetchMergeSides(request: MergeRequest): Promise<MergeSides> {
    if (this.refusesFork(request)) {
      throw new UserError(
        "This merge request comes from a fork, and the bot renders none. " +
          "Open it from a branch of this repository, or have the operator set `LEADLINE_FORKS=true`.",
      );
    }
    // GitLab deletes the ref 14 days after the request has ended, but keeps the commit.
    const source = request.state === "open" ? request.headRef : request.head;
    const fetching = this.#mirror.fetch([`refs/heads/${request.targetBranch}`, source]);
    this.repository.prepare();
    const [tip = "", fetched] = await fetching;
    // Forges move the ref a moment after they announce the push; the job is tried again.
    if (fetched !== request.head && !(await this.#mirror.git.resolveCommit(request.head)))
      throw new Error(`${request.headRef} does not hold ${request.head} yet.`);
    const against = request.state === "merged" && request.base ? request.base : tip;
    return {
      ...(await buildMergeSides(this.repository, against, request.head)),
      tip: await this.repository.readSnapshot(tip),
    };
  }

  /**
   * Fetches a merge queue's commit. Its base stands for the target branch, whose settings and freezes it will be by then.
   * A fork is no obstacle, since only someone who may merge can add a request to the queue.
   */
  async fetchMergeGroup(request: MergeRequest, { base, head }: MergeGroup): Promise<MergeSides> {
    const { git } = this.repository;
    const [, requestHead = ""] = await this.#mirror.fetch([head, request.headRef]);
    return {
      ...(await buildMergeSides(this.repository, base, head)),
      // A queue that squashes may drop the trailers of a rollback or of a forced promotion.
      commits: { git, readLastEdit: (path) => readLastEdit(git, base, requestHead, path) },
    };
  }

  async fetchTip(branch: string): Promise<string> {
    return (await this.#mirror.fetch([`refs/heads/${branch}`])).join();
  }

  /** Gives a review this repository, the sources that the operator grants it, and the public ones that its default branch names. */
  createGrantedSources(targetBranch: string, grants: readonly SourceGrant[], network?: Network): GitSources {
    const { path, addresses } = this.#project;
    const names = [path.toLowerCase(), ...addresses.map(normalizeGitAddress)];
    const readable = grants.flatMap(({ repository, sources }) =>
      names.some((name) => matchesAddress(name, repository)) ? sources : [],
    );
    const readNamed = this.#settings.publicSources ? once(() => this.#readNamedSources()) : undefined;
    const fetcher = new Fetcher(this.#settings, createBotDownloadPolicy(path, readable, readNamed), network);
    const openOther = async (url: string): Promise<RevisionSource> => {
      const address = normalizeGitAddress(url);
      if (!isRemoteUrl(`https://${address}`)) throw createSourceRefusal(path, address, undefined);
      // The diff discloses the other repository, so it must be public, or the operator must have allowed it for this one.
      if (readable.some((glob) => matchesAddress(address, glob))) return this.#openGranted(address, fetcher);
      if ((await readNamed?.())?.hasRepository(address)) return this.#openAnonymously(address, fetcher);
      throw createSourceRefusal(path, address, readNamed && NOT_NAMED);
    };
    return this.createSources(targetBranch, { openOther, fetcher });
  }

  /** Gives a review this repository, and whatever else the caller allows it to read. */
  createSources(
    targetBranch: string,
    external: { openOther(url: string): Promise<RevisionSource>; fetcher: Fetcher },
  ): GitSources {
    return new GitSources({
      ownUrls: this.#project.addresses,
      followed: targetBranch === this.#project.defaultBranch ? ["HEAD", targetBranch] : [targetBranch],
      own: createMirrorRevisionSource(this.#mirror, this.repository),
      ...external,
    });
  }

  close(): Promise<void> {
    return this.repository.close();
  }

  /** The target branch would not do: whoever may push a branch could name any address there. */
  async #readNamedSources(): Promise<NamedSources> {
    return findNamedSources(await this.repository.readSnapshot(await this.fetchTip(this.#project.defaultBranch)));
  }

  /** Sends no token, even to the bot's own forge, and keeps a mirror apart from those that a token filled. */
  async #openAnonymously(address: string, fetcher: Fetcher): Promise<RevisionSource> {
    const { env, limits, cacheFolder } = this.#settings;
    const url = `https://${address}.git`;
    const checked = await fetcher.resolvePublicAddresses(`https://${address}`, { anonymous: true });
    const remote = createIsolatedRemote(url, env, undefined, checked);
    const source = this.#createRevisionSource(
      await Mirror.open(cacheFolder, ["anonymous", url], {
        ...remote,
        // Without a `HOME`, curl finds the user's `.netrc` through the password database.
        env: { ...remote.env, HOME: "/dev/null" },
        maxMiB: limits.repositoryMiB,
        launchers: this.#launchers,
      }),
    );
    await source.listTags().catch((error) => {
      if (!(error instanceof GitError && NEEDS_LOGIN.test(error.message))) throw error;
      throw createSourceRefusal(this.#project.path, address, "it is private, or does not exist");
    });
    return source;
  }

  #createRevisionSource(mirror: Mirror): RevisionSource {
    return createMirrorRevisionSource(mirror, new Repository(mirror.git, { memory: this.#memory }));
  }

  async #openGranted(address: string, fetcher: Fetcher): Promise<RevisionSource> {
    const { path, addresses } = this.#project;
    const own = addresses.map(normalizeGitAddress);
    // The bot builds the URL itself, so that a manifest cannot pick another port, scheme or user.
    const forge = own.map((name) => name.slice(0, -path.length)).find((prefix) => address.startsWith(prefix));
    const access = forge
      ? this.#project.getGitAccess(address.slice(forge.length))
      : { url: `https://${address}.git`, authorization: undefined };
    const checked = forge ? [] : await fetcher.resolvePublicAddresses(access.url);
    const { env, limits } = this.#settings;
    const remote = {
      ...createIsolatedRemote(access.url, env, access.authorization, checked),
      maxMiB: limits.repositoryMiB,
      launchers: this.#launchers,
    };
    return this.#createRevisionSource(
      await Mirror.open(
        this.#settings.cacheFolder,
        ["source", access.url],
        forge ? { ...remote, outage: createOutageError } : remote,
      ),
    );
  }
}

/** Leaves out git's own message, which may name a private address of the forge. */
function createOutageError(message: string): ForgeError {
  const status = /(?:error:|HTTP) (\d{3})\b/.exec(message)?.[1];
  return new ForgeError("transient", `The forge ${status ? `answered ${status}` : "gave no usable answer"} to git.`);
}

function matchesAddress(address: string, glob: string): boolean {
  return picomatch.isMatch(address, normalizeGitAddress(glob), { dot: true });
}

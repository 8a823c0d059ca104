import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { parseCommand, splitCommandLine } from "../bot/commands/parse.ts";
import { runCommand } from "../bot/commands/run.ts";
import type { Settings } from "../config/settings.ts";
import { getEnvText } from "../config/variable-types.ts";
import { ForgeError } from "../forges/forge.ts";
import { type Clone, inspectClone, openSiblingClone } from "../git/clone.ts";
import { listRemoteUrls } from "../git/local.ts";
import { Repository } from "../git/repository.ts";
import { once } from "../lib/collections.ts";
import { UserError } from "../lib/errors.ts";
import type { Environment } from "../lib/process/run.ts";
import type { CommandResult } from "../model/answer.ts";
import { loadLatestCatalog } from "../promotion/catalog.ts";
import { createCloneCommitter } from "../promotion/commit/clone-committer.ts";
import type { Committer } from "../promotion/commit/committer.ts";
import { createCloneActor } from "../promotion/gates/rights.ts";
import { createInspector, type SourceOpener } from "../promotion/inspector.ts";
import { formatCommand } from "../promotion/requests/command.ts";
import { formatAnswerText } from "../report/answer.ts";
import { Templates } from "../report/templates.ts";
import { reviewMerge } from "../review/pipeline/review.ts";
import type { RenderTools } from "../review/render/tools.ts";
import { withLocalSources } from "./local-repository.ts";
import type { PromotionOptions } from "./options.ts";
import { wantsColour, withTerminalTools } from "./terminal.ts";

const PREFIX = "leadline";

/** `waiting` here is a commit on a branch that somebody has yet to merge. */
const EXIT_CODES = { done: 0, told: 0, waiting: 1, refused: 1 } as const;

/** Runs promote, rollback, status, compare, freeze or unfreeze on a local clone, prints the result and sets the exit code. */
export async function runInClone(
  typed: readonly string[],
  options: PromotionOptions,
  settings: Settings,
): Promise<void> {
  // If an unset `$VERSION` were dropped, the command would promote the previous environment's version instead.
  if (typed.some((word) => word.trim() === ""))
    throw new UserError("An argument is empty, as from a variable that is not set. Nothing was done.");
  const command = parseCommand([...splitCommandLine(typed.join(" ")), ...formatFlags(options)], PREFIX);
  if (command.name === "mistake") throw new UserError(command.message);
  const timing = { askedAt: Date.now(), isRetry: false };
  const isReadOnly = ["status", "compare"].includes(command.name) || options.dryRun === true;
  const own = await inspectClone(
    resolve(options.repo),
    options.remote,
    settings.env,
    options.offline === true && isReadOnly,
  );
  const actor = createCloneActor(await getActorName(own, settings.env));

  const runWith = (
    committer: Committer,
    loadCatalog: () => ReturnType<typeof loadLatestCatalog>,
    service: string | undefined,
  ): Promise<CommandResult> =>
    runCommand(command, {
      committer,
      loadCatalog,
      service,
      actor,
      resolveActor: () => actor,
      place: "clone",
      placeName: getCiJobUrl(settings.env) ?? "command-line",
      eventId: randomUUID(),
      timing,
      prefix: PREFIX,
      needsReadCheck: false,
    });
  const run = (tools: RenderTools): Promise<CommandResult> =>
    withCommitter(own, options, tools, async (committer) => {
      const catalog = await loadLatestCatalog(committer);
      const { repository, service } = catalog.config.promotion;
      const gitOps = repository && (await openSiblingClone(own, repository, options.mapRepo, settings));
      if (!gitOps) return runWith(committer, async () => catalog, service);
      const name = service ?? own.name.slice(own.name.lastIndexOf("/") + 1);
      return withCommitter(gitOps, options, tools, (other) =>
        runWith(
          other,
          once(() => loadLatestCatalog(other)),
          name,
        ),
      );
    });
  const answer = await withTerminalTools(settings, run).catch((error) => {
    throw error instanceof ForgeError ? new UserError(error.message) : error;
  });

  if (answer.outcome === "mistaken") throw new UserError(answer.sentences.join(" "));
  const offer = answer.button?.offer;
  const next = offer && formatCommand(PREFIX, ["promote", ...offer.services, offer.environment]);
  process.stdout.write(
    formatAnswerText(answer, new Templates(settings.templatesFolder), wantsColour(process.stdout, process.env), next),
  );
  process.exitCode = EXIT_CODES[answer.outcome];
}

/** Turns options back into words, for the parser that threads and chat use too. */
function formatFlags({ all, where, dryRun, again, force, reason }: PromotionOptions): string[] {
  const flags: string[] = [];
  if (all) flags.push("--all");
  if (where) flags.push("--where");
  if (dryRun) flags.push("--dry-run");
  if (again) flags.push("--again");
  if (force !== undefined) flags.push(force === true ? "--force" : `--force=${force}`);
  if (reason !== undefined) flags.push(`--reason=${reason}`);
  return flags;
}

export async function withCommitter<Result>(
  clone: Clone,
  options: PromotionOptions,
  tools: RenderTools,
  work: (committer: Committer) => Promise<Result>,
): Promise<Result> {
  const { folder } = clone.git;
  const mapRepo = [...(clone.url ? [{ url: clone.url, folder }] : []), ...options.mapRepo];
  const repository = new Repository(clone.git);
  const own = { repository, ownUrls: await listRemoteUrls(clone.git), followed: ["HEAD", clone.branch] };
  // A promotion that loses a race looks again, and must then see the tags that have been pushed since.
  const withSources: SourceOpener = (_tip, inspect) =>
    withLocalSources(own, { ...options, mapRepo }, tools.settings, (git) => inspect(git, tools));
  const review: Committer["review"] = (trees) =>
    withSources(trees.tip, (git) => reviewMerge({ trees, git, assumed: {} }, tools));
  const inspector = createInspector(clone.name, review, withSources);
  const committer = createCloneCommitter(repository, clone, inspector, tools.settings.cacheFolder);
  try {
    return await work(committer);
  } finally {
    await repository.close();
  }
}

/** In CI, the person who started the job; else git's user. */
async function getActorName({ git }: Clone, env: Environment): Promise<string> {
  const named = ["GITHUB_ACTOR", "GITLAB_USER_LOGIN", "GIT_AUTHOR_NAME"]
    .map((name) => getEnvText(env, name))
    .find(Boolean);
  return named ?? ((await git.tryReadOutput(["config", "user.name"])) || getEnvText(env, "USER") || "unknown");
}

function getCiJobUrl(env: Environment): string | undefined {
  const server = getEnvText(env, "GITHUB_SERVER_URL");
  const repository = getEnvText(env, "GITHUB_REPOSITORY");
  const run = getEnvText(env, "GITHUB_RUN_ID");
  if (server && repository && run) return `${server}/${repository}/actions/runs/${run}`;
  return getEnvText(env, "CI_JOB_URL") ?? getEnvText(env, "BUILD_URL");
}

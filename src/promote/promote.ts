import { loadConfig } from "../config/load.ts";
import { type Config, environmentConfig } from "../config/schema.ts";
import { type Commit, ForgeError } from "../forges/forge.ts";
import { UserError } from "../model/errors.ts";
import type { FileTree } from "../model/files.ts";
import { code, listed } from "../model/words.ts";
import { nameOf } from "../system/paths.ts";
import { findServices, serviceNamed } from "../versions/services.ts";
import { withLeaves } from "../versions/version-file.ts";
import { commitMessage, type PromotionRecord } from "./record.ts";
import { nextStep, type PromotionStep, planStep } from "./step.ts";

const ATTEMPTS = 5;

/** The default branch, and the means to write to it. */
export interface Committer {
  repository: string;
  branch: string;
  /** Read afresh on every call. */
  latest(): Promise<FileTree>;
  find(head: string, promotionId: string): Promise<string | undefined>;
  /** Returns the commit's id. Throws a `ForgeError` of kind `conflict` if it lost a race. */
  commit(edit: Commit): Promise<string>;
}

/** The person who asks. Rights are looked up on every call. */
export interface Asker {
  canWrite(): Promise<boolean>;
  /** `name` is a user, or a team as `org/team`. */
  isOrBelongsTo(name: string): Promise<boolean>;
}

export interface PromotionRequest extends PromotionRecord {
  service: string;
  environment: string;
  /** Throws a `UserError` to refuse the step that the default branch gives. */
  approve(step: PromotionStep | undefined, config: Config): Promise<void>;
}

export type PromotionOutcome =
  | { result: "promoted"; commit: string; step: PromotionStep }
  | { result: "repeated"; commit: string }
  | { result: "unchanged"; step: PromotionStep };

/** Makes at most one commit for one `request.id`, however often it is called. A refusal is a `UserError`. */
export async function promote(
  request: PromotionRequest,
  asker: Asker,
  committer: Committer,
): Promise<PromotionOutcome> {
  for (let attempt = 1; ; attempt += 1) {
    const tree = await committer.latest();
    const earlier = await committer.find(tree.revision, request.id);
    if (earlier) return { result: "repeated", commit: earlier };

    if (!(await asker.canWrite())) {
      throw new UserError(
        `${code(request.actor)} may not write to this repository. Ask someone who may to promote it.`,
      );
    }
    const { config } = await loadConfig(tree);
    await checkPromoters(request, asker, config);
    const step = await approvedStep(request, tree, config, committer.repository);
    if (step.changes.length === 0) return { result: "unchanged", step };

    try {
      return {
        result: "promoted",
        step,
        commit: await committer.commit(await editFor(step, request, tree, committer.branch)),
      };
    } catch (error) {
      if (!(error instanceof ForgeError)) throw error;
      if (error.kind === "protected") {
        throw new UserError(
          `${code(committer.branch)} is protected against the bot. Let it push there, or edit ${code(step.to.path)} in a merge request.`,
        );
      }
      if (error.kind !== "conflict" || attempt === ATTEMPTS) throw error;
    }
  }
}

async function checkPromoters({ actor, environment }: PromotionRequest, asker: Asker, config: Config): Promise<void> {
  const promoters = environmentConfig(config, environment)?.promoters ?? [];
  for (const name of promoters) if (await asker.isOrBelongsTo(name.replace(/^@/, ""))) return;
  if (promoters.length === 0) return;
  throw new UserError(
    `${code(actor)} may not promote to ${code(environment)}. Ask one of ${listed(promoters.map(code), 8)}.`,
  );
}

async function approvedStep(
  request: PromotionRequest,
  tree: FileTree,
  config: Config,
  repository: string,
): Promise<PromotionStep> {
  let step: PromotionStep;
  try {
    const service = serviceNamed(findServices(tree, config, nameOf(repository)), request.service);
    step = await planStep(service, request.environment, config);
  } catch (error) {
    // "Merge first" helps more than "no such service", where the merge request brings the service.
    if (error instanceof UserError) await request.approve(undefined, config);
    throw error;
  }
  await request.approve(step, config);
  return step;
}

async function editFor(step: PromotionStep, record: PromotionRecord, tree: FileTree, branch: string): Promise<Commit> {
  const { path, file } = step.to;
  if (tree.file(path)?.path !== file?.path)
    throw new UserError(`${code(path)} is a link. Replace it with a file of its own.`);
  const text = file ? (await file.read()).toString() : "";
  if (text.includes("\uFFFD"))
    throw new UserError(`${code(path)} is not UTF-8, so editing it would damage it. Save it as UTF-8.`);
  const content = withLeaves(text, path, step.changes);
  return {
    branch,
    parent: tree.revision,
    files: [{ path, blobId: file?.id, content }],
    message: commitMessage(step, record),
  };
}

/** What could be promoted now, past the environment `after`. Nothing if the settings or the service cannot be read. */
export async function stepToOffer(
  committer: Committer,
  name: string,
  after: string | undefined,
): Promise<PromotionStep | undefined> {
  const tree = await committer.latest();
  try {
    const { config } = await loadConfig(tree);
    return await nextStep(serviceNamed(findServices(tree, config, nameOf(committer.repository)), name), config, after);
  } catch (error) {
    if (error instanceof UserError) return undefined;
    throw error;
  }
}

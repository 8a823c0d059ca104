import type { LRUCache } from "lru-cache";
import type { Logger } from "pino";
import type { ClusterGrant, SourceGrant } from "../config/bot-settings.ts";
import {
  type Comment,
  type Forge,
  ForgeError,
  type ForgeName,
  type Project,
  type ProjectRef,
  type RequestRef,
  type User,
} from "../forges/forge.ts";
import { getErrorMessage, ProblemError, UserError } from "../lib/errors.ts";
import type { RenderTools } from "../review/render/tools.ts";
import type { Chat } from "./chat/chat.ts";
import { findMarkedComments } from "./comments/markers.ts";
import { BotThread, type ThreadDependencies } from "./comments/thread.ts";
import type { FollowStore } from "./follow/store.ts";
import type { Metrics } from "./metrics.ts";
import { type MirrorTools, ProjectMirror } from "./project-mirror.ts";
import type { RateLimitBackoff } from "./queue/backoff.ts";
import type { AdmitCommand } from "./queue/command-rate.ts";
import { fenceForge } from "./queue/fenced-forge.ts";
import type { Locks } from "./queue/locks.ts";
import type { Queues, Trace } from "./queue/queues.ts";
import type { RequestStateStore } from "./queue/request-state.ts";
import type { ReportStore } from "./report-store.ts";

/** The dependencies that all jobs of a process share. */
export interface Services extends ThreadDependencies {
  forges: readonly Forge[];
  chats: readonly Chat[];
  tools: RenderTools & MirrorTools;
  queues: Queues;
  locks: Locks;
  requestState: RequestStateStore;
  follow: FollowStore;
  /** From which the credentials of deployers are derived. Undefined where the bot takes no reports. */
  deployerSecret: string | undefined;
  backoff: RateLimitBackoff;
  metrics: Metrics;
  reports: ReportStore;
  /** Whether the repository is in `LEADLINE_REPOSITORIES`. */
  serves(project: Pick<ProjectRef, "forge" | "path">): boolean;
  /** Whether merge requests from forks are rendered. */
  forks: boolean;
  admitCommand: AdmitCommand;
  grants: readonly SourceGrant[];
  clusters: readonly ClusterGrant[];
  /** The other repositories that each repository's last review in this process read. */
  recentSources: LRUCache<string, string[]>;
}

/** The services, plus what is specific to one attempt at one job. */
export interface JobContext extends Services {
  log: Logger;
  /** No retry follows, so a failure must be reported to the user now. */
  isLastAttempt: boolean;
  /** An earlier attempt failed. */
  isRetry?: boolean;
  /** Set if the job has stalled too often to run again. This attempt then only reports the error to the user. */
  givenUp?: UserError;
}

/** Gives a job its own locks and log. The job can no longer write to a forge once `ended` is aborted. */
export function createJobContext(services: Services, trace: Trace, ended: AbortSignal): JobContext {
  const locks = services.locks.forJob(ended);
  return {
    ...services,
    locks,
    forges: services.forges.map((forge) => fenceForge(forge, locks, trace.log)),
    queues: services.queues.withTrace(trace),
    log: trace.log,
    isLastAttempt: false,
  };
}

/** Whether a retry would fail in the same way. */
export function isPermanent(error: unknown): boolean {
  if (error instanceof ForgeError) return error.kind === "refused" || error.kind === "protected";
  return error instanceof UserError || error instanceof ProblemError;
}

/**
 * Describes a failure for users. Unexpected errors get a generic text, since they may name the operator's paths and
 * hosts.
 */
export function describePublicCause(error: unknown): string {
  return error instanceof ForgeError || isPermanent(error)
    ? getErrorMessage(error)
    : "Something went wrong in the bot; its log has the cause.";
}

export function getForge(name: ForgeName, { forges }: Pick<Services, "forges">): Forge {
  const forge = forges.find((candidate) => candidate.name === name);
  // Worth a retry: another worker on this queue may have the credentials.
  if (!forge) throw new Error(`This worker has no credentials for ${name}.`);
  return forge;
}

/** Opens a repository. Logs a warning and returns undefined if the repository is not in `LEADLINE_REPOSITORIES`. */
export async function openServedProject(ref: ProjectRef, context: JobContext): Promise<Project | undefined> {
  const forge = getForge(ref.forge, context);
  const project = context.serves(ref) ? await forge.open(ref) : undefined;
  // Checked again, because the repository may have been renamed or transferred since the webhook.
  if (project && context.serves({ forge: forge.name, path: project.path })) return project;
  context.log.warn("not in LEADLINE_REPOSITORIES");
  return undefined;
}

/**
 * Opens a merge request and its mirror while `work` runs. `reportFailure` is called for a failure that no retry
 * follows.
 */
export async function withOpenRequest(
  request: RequestRef,
  context: JobContext,
  work: (botThread: BotThread, mirror: ProjectMirror) => Promise<void>,
  reportFailure: (botThread: BotThread, cause: string, error: unknown) => Promise<void>,
): Promise<void> {
  const forge = getForge(request.project.forge, context);
  const project = await openServedProject(request.project, context);
  if (!project) return;
  const botThread = new BotThread(forge, project, request, context);
  let mirror: ProjectMirror | undefined;
  try {
    if (context.givenUp) throw context.givenUp;
    mirror = await ProjectMirror.open(project, request.project, context.tools, context.forks);
    await work(botThread, mirror);
  } catch (error) {
    if (isPermanent(error) || context.isLastAttempt) await reportFailure(botThread, describePublicCause(error), error);
    throw error;
  } finally {
    await mirror?.close();
  }
}

/** Whether a press or command has had its reply, or is to get none. */
export async function isEventHandled(
  botThread: BotThread,
  comments: readonly Comment[],
  eventId: string,
  { requestState }: JobContext,
): Promise<boolean> {
  if (findMarkedComments(comments, "reply", eventId).length > 0) return true;
  return requestState.wasIgnored(botThread.key, eventId);
}

/** Checks a press or command against its author's rate limit. Only the first one past the limit gets a reply. */
export async function isWithinRate(
  botThread: BotThread,
  actor: User,
  eventId: string,
  context: JobContext,
): Promise<boolean> {
  const admission = await context.admitCommand(botThread.forge.name, actor, `${botThread.key}:${eventId}`);
  if (admission.admitted) return true;
  context.log.warn({ actor: actor.login }, "too many commands");
  await context.requestState.recordIgnored(botThread.key, eventId);
  if (admission.notice)
    await botThread.reply(eventId, botThread.templates.render("reply.md", { message: admission.notice }));
  return false;
}

/** Builds a `reportFailure` for `withOpenRequest`, which replies to one press or command. */
export function createFailureReporter(eventId: string): (botThread: BotThread, cause: string) => Promise<void> {
  return (botThread, cause) =>
    botThread.reply(
      eventId,
      botThread.templates.render("reply.md", { message: `That could not be finished. ${cause}` }),
    );
}

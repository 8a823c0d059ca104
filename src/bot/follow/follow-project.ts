import { z } from "zod";
import type { Project, ProjectRef } from "../../forges/forge.ts";
import { once } from "../../lib/collections.ts";
import { ignoreUserError } from "../../lib/errors.ts";
import { hasAutomaticActions } from "../../promotion/automatic.ts";
import { loadLatestCatalog, type ServiceCatalog } from "../../promotion/catalog.ts";
import type { Committer } from "../../promotion/commit/committer.ts";
import { readStatuses } from "../../promotion/plans/status.ts";
import { isDashboardStale, updateDashboard } from "../dashboard/update-dashboard.ts";
import { type JobContext, openServedProject, type Services } from "../job-context.ts";
import { createForgeCommitter } from "../project.ts";
import { ProjectMirror } from "../project-mirror.ts";
import { getProjectKey } from "../queue/keys.ts";
import { actAutomatically } from "./act.ts";
import { recordReports } from "./record-reports.ts";
import { updateReplies } from "./replies.ts";
import type { Round } from "./round.ts";
import { createOwnStatusReader } from "./status-copies.ts";
import type { Table } from "./store.ts";
import { updateSummaries } from "./summaries.ts";

/** How long a sweep passes over a repository that asks for nothing automatic. A push does not wait for that. */
const IDLE_REST_MS = 3600_000;

const lastRound = z.object({ tip: z.string(), at: z.number(), wakeAt: z.number().optional(), isIdle: z.boolean() });

function openLastRound(project: ProjectRef, { follow }: Pick<Services, "follow">): Table<z.output<typeof lastRound>> {
  return follow.openTable("round", project, lastRound);
}

/** Whether a sweep should start a round, in case a push went unheard or Redis has lost a wait. */
export async function needsRound(project: ProjectRef, services: Pick<Services, "follow">): Promise<boolean> {
  const last = await openLastRound(project, services).get("last");
  return !last?.isIdle || last.at < Date.now() - IDLE_REST_MS;
}

/** Keeps the waiting reports, and does all that follows from them and from the default branch. It is safe to repeat. */
export async function followProject(ref: ProjectRef, context: JobContext): Promise<void> {
  const project = await openServedProject(ref, context);
  if (!project) return;
  const mirror = await ProjectMirror.open(project, ref, context.tools);
  try {
    const committer = createForgeCommitter(project, mirror, context);
    await context.locks.withLock(`follow:${getProjectKey(ref)}`, () => runRound(project, committer, context));
  } finally {
    await mirror.close();
  }
}

async function runRound(project: Project, forgeCommitter: Committer, context: JobContext): Promise<void> {
  const committer = { ...forgeCommitter, listOwnStatuses: createOwnStatusReader(project, context.follow, true) };
  // Read before the branch is fetched, so that no report is about a commit that the fetch has missed.
  const { reports, forget } = await context.follow.readReports(project.ref);
  // Settings with a mistake hold gates that cannot be read. The reports wait, and the push that mends them starts a round.
  const catalog = await ignoreUserError(loadLatestCatalog(committer));
  if (!catalog) return;
  const waits: number[] = [];
  const round: Round = {
    project,
    committer,
    catalog,
    readOverview: once(() => readOverview(catalog, committer)),
    wakeIn: (ms) => waits.push(ms),
    context,
  };
  const rounds = openLastRound(project.ref, context);
  const last = await rounds.get("last");
  const tip = catalog.tree.revision;
  if (reports.length > 0) {
    // From here on, a crash must not leave the record of a round that saw the same commit.
    await rounds.delete("last");
    await recordReports(reports, round);
  }
  await forget();
  const isDue = last?.wakeAt !== undefined && last.wakeAt <= Date.now();
  if (reports.length === 0 && last?.tip === tip && !isDue && !(await isDashboardStale(round))) {
    await showProgress(round, false);
    return rounds.set("last", { ...last, at: Date.now() });
  }

  const hasMoved = await actAutomatically(round);
  if (hasMoved) await context.queues.addFollow(project.ref);
  // Nobody should be offered a rollback that has just been made.
  await showProgress(hasMoved ? { ...round, catalog: await loadLatestCatalog(committer) } : round, true);
  if (!hasMoved) await updateDashboard(round);
  const wakeAt = waits.length > 0 ? Date.now() + Math.min(...waits) : undefined;
  if (wakeAt !== undefined) await context.queues.addFollowAt(project.ref, wakeAt);
  const isIdle = !catalog.config.dashboard && !hasAutomaticActions(catalog.config);
  await rounds.set("last", { tip, at: Date.now(), isIdle, ...(wakeAt !== undefined && { wakeAt }) });
}

async function showProgress(round: Round, hasNews: boolean): Promise<void> {
  await updateReplies(round, hasNews);
  await updateSummaries(round, hasNews);
}

async function readOverview(partial: ServiceCatalog, committer: Committer): ReturnType<Round["readOverview"]> {
  const catalog = await partial.search({});
  const services = await Promise.all(catalog.services.map(catalog.addDeployedStages));
  return { catalog, statuses: await readStatuses(services, () => true, catalog, committer) };
}

import type { Project } from "../../forges/forge.ts";
import type { Issue } from "../../forges/issues.ts";
import { ignoreUserError } from "../../lib/errors.ts";
import type { CommandContext } from "../../promotion/requests/context.ts";
import type { Reply } from "../../promotion/requests/reply.ts";
import { formatAnswerMarkdown } from "../../report/answer.ts";
import { createCommandContext, recordOutcome } from "../commands/forge-context.ts";
import { runPress } from "../commands/run.ts";
import { describePublicCause, getForge, isPermanent, type JobContext, openServedProject } from "../job-context.ts";
import { createForgeCommitter } from "../project.ts";
import { ProjectMirror } from "../project-mirror.ts";
import type { TickJob } from "../queue/jobs.ts";
import { DashboardIssue } from "./dashboard-issue.ts";
import { requestRedraw } from "./state.ts";
import { getPressId, getTickId, getUnheardPressId } from "./ticks.ts";

/** Leaves room for the marker. */
const MARGIN_BYTES = 500;
const CLOSED = "Nothing was committed: a closed dashboard is not kept up to date. Reopen it, and tick the box again.";
const INVALID_BUTTON =
  "Nothing was committed: that button has been edited, or was drawn with a credential that the bot no longer has. " +
  "Reload this page in a moment for a new one.";

interface Press extends TickJob {
  pressId: string;
  issue: Issue;
  dashboard: DashboardIssue;
}

/** Verifies a box that was ticked on the dashboard, runs its promotion or rollback, and replies once. */
export async function answerTick(job: TickJob, context: JobContext): Promise<void> {
  const project = await openServedProject(job.project, context);
  if (!project) return;
  const dashboard = new DashboardIssue(getForge(project.ref.forge, context), project, context);
  const issue = await dashboard.get(job.number);
  if (!issue) return;
  const pressId = getPressId(job.line, job.actor.id);
  await dashboard.withTick(issue, getTickId(job.line), async (replies) => {
    // A webhook that comes after its tick was cleared must not do what the bot has said it did not.
    if (replies.some((reply) => [pressId, getUnheardPressId(job.line)].includes(reply.pressId))) return;
    if (await context.requestState.wasIgnored(dashboard.place, pressId)) return;
    let mirror: ProjectMirror | undefined;
    try {
      if (context.givenUp) throw context.givenUp;
      mirror = await ProjectMirror.open(project, job.project, context.tools);
      await runTick({ ...job, pressId, issue, dashboard }, project, mirror, context);
    } catch (error) {
      if (!isPermanent(error) && !context.isLastAttempt) throw error;
      await dashboard.replyWithMessage(issue, pressId, `That could not be finished. ${describePublicCause(error)}`);
      await requestRedraw(project.ref, context);
      throw error;
    } finally {
      await mirror?.close();
    }
  });
  await requestRedraw(project.ref, context);
}

async function runTick(press: Press, project: Project, mirror: ProjectMirror, context: JobContext): Promise<void> {
  const { dashboard, issue, pressId, actor, line } = press;
  const where = { place: dashboard.place, placeName: issue.url, eventId: pressId, needsReadCheck: false };
  const commandContext = createCommandContext(project, createForgeCommitter(project, mirror, context), actor, where);
  if (await isSwitchedOff(commandContext)) return;
  if (!(await isWithinRate(press, context))) return;
  if (!issue.isOpen) return dashboard.replyWithMessage(issue, pressId, CLOSED);
  const offer = dashboard.buttons.read(line)?.offer;
  if (!offer) return dashboard.replyWithMessage(issue, pressId, INVALID_BUTTON);
  context.log.info({ actor: actor.login, services: offer.services, environment: offer.environment }, "button pressed");
  const reply = recordOutcome(await runPress(offer, commandContext), context);
  await dashboard.reply(issue, pressId, formatReply(reply, press, context));
}

/** Settings with a mistake are left to the press, whose reply names it. */
async function isSwitchedOff({ loadCatalog }: CommandContext): Promise<boolean> {
  return (await ignoreUserError(loadCatalog()))?.config.dashboard === false;
}

async function isWithinRate(press: Press, context: JobContext): Promise<boolean> {
  const { dashboard, issue, pressId, actor, line, project } = press;
  const admission = await context.admitCommand(project.forge, actor, `${dashboard.place}:${pressId}`);
  if (admission.admitted) return true;
  context.log.warn({ actor: actor.login }, "too many commands");
  for (const id of [pressId, getTickId(line)]) await context.requestState.recordIgnored(dashboard.place, id);
  if (admission.notice) await dashboard.replyWithMessage(issue, pressId, admission.notice);
  return false;
}

/** A reply has no box of its own. The next round draws a request for approval on the dashboard, from its signed line here. */
function formatReply(reply: Reply, { dashboard, project }: Press, context: JobContext): string {
  const request = reply.button?.offer.askedBy ? reply.button : undefined;
  const button = request ? dashboard.buttons.draw(dashboard.labelButton(request)).replace("- [ ] ", "") : null;
  const sentences = [...reply.sentences, ...(request ? ["To approve, tick this at the top of the dashboard:"] : [])];
  const maxBytes = getForge(project.forge, context).maxCommentBytes - MARGIN_BYTES;
  const extras = { button, emoji: false, preview: null };
  return formatAnswerMarkdown({ ...reply, sentences }, context.templates, maxBytes, extras);
}

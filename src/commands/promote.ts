import type { Config } from "../config/schema.ts";
import type { MergeRequest, Project, User } from "../forges/forge.ts";
import { UserError } from "../model/errors.ts";
import { code } from "../model/words.ts";
import { type Asker, type PromotionOutcome, type PromotionRequest, promote, stepToOffer } from "../promote/promote.ts";
import { type PromotionStep, stepIfAny } from "../promote/step.ts";
import { type Button, promotionIdOf } from "../publish/buttons.ts";
import type { Conversation } from "../publish/conversation.ts";
import { buttonFor, stepView } from "../publish/offers.ts";
import type { ProjectMirror } from "../publish/project-mirror.ts";
import type { Locks } from "../queue/locks.ts";
import { digest } from "../system/digest.ts";
import { nameOf } from "../system/paths.ts";
import { findServices } from "../versions/services.ts";

/** A press or a command, and where it happened. */
export interface Asked {
  conversation: Conversation;
  mirror: ProjectMirror;
  locks: Locks;
  actor: User;
  /** The same for every delivery of it. */
  eventId: string;
}

type Wanted = Pick<PromotionRequest, "service" | "environment">;

class OutOfDate extends UserError {}

const MERGE_FIRST =
  "This merge request brings that version, and promotions start from the default branch. Merge it first, then";

export async function promoteByButton(button: Button, asked: Asked): Promise<void> {
  const { conversation } = asked;
  const { offer } = button;
  const request = await conversation.thread.request();
  const id = promotionIdOf(offer);
  const again =
    conversation.forge.button === "checkbox" ? "tick the box again." : "take the emoji off and add it again.";
  const approve = async (step: PromotionStep | undefined): Promise<void> => {
    if (step?.digest === offer.digest) return;
    if (offer.afterMerge && request.state === "open") throw new UserError(`${MERGE_FIRST} ${again}`);
    const what = `${code(offer.service)}'s versions on ${code(conversation.project.defaultBranch)} are not the ones that this button shows`;
    throw new OutOfDate(
      `${what}: ${offer.afterMerge && request.state === "closed" ? "this merge request was closed unmerged" : "they have changed since"}.`,
    );
  };
  const outcome = await attempt(
    { id, service: offer.service, environment: offer.environment, approve },
    request,
    asked,
  );

  await answer(outcome, offer, asked);
  await updateButtons(id, outcome, asked);
}

/** Every drawing of one promotion: spent, or unticked where a later press may succeed. */
function updateButtons(promotionId: string, outcome: Outcome, asked: Asked): Promise<void> {
  const { conversation } = asked;
  const { buttons, templates } = conversation;
  const isRefusedForNow = outcome instanceof UserError && !(outcome instanceof OutOfDate);
  return conversation.rewriteLines((line) => {
    const button = buttons.read(line);
    if (!button || promotionIdOf(button.offer) !== promotionId) return undefined;
    // Even a box that has been unticked meanwhile: its next tick must be a new press.
    if (isRefusedForNow) return conversation.forge.button === "checkbox" ? buttons.draw(button) : undefined;
    return templates.render("button-spent.md", { label: button.label, ...outcomeView(outcome, asked) }).trim();
  });
}

export async function promoteByCommand(wanted: Wanted, asked: Asked): Promise<void> {
  const { conversation, mirror, eventId } = asked;
  const request = await conversation.thread.request();
  // Otherwise the version that the asker has in front of them would be passed over for an older one.
  const approve = async (step: PromotionStep | undefined, config: Config): Promise<void> => {
    if (request.state !== "open" || request.targetBranch !== conversation.project.defaultBranch) return;
    const { base, head } = await mirror.sides(request);
    const [before, after] = await Promise.all(
      [base, head].map((tree) => {
        const services = findServices(tree, config, nameOf(conversation.project.path));
        const name = step?.service ?? wanted.service;
        return stepIfAny(
          services.find((service) => service.name === name),
          wanted.environment,
          config,
        );
      }),
    );
    if (after && after.sourceDigest !== before?.sourceDigest) throw new UserError(`${MERGE_FIRST} ask again.`);
  };
  const outcome = await attempt(
    { ...wanted, id: digest(conversation.key, eventId).slice(0, 32), approve },
    request,
    asked,
  );
  await answer(outcome, wanted, asked);
  if (outcome instanceof UserError || outcome.result !== "promoted") return;
  const { service, to, digest: values } = outcome.step;
  const id = promotionIdOf({ request: conversation.key, service, environment: to.environment, digest: values });
  await updateButtons(id, outcome, asked);
}

type Outcome = PromotionOutcome | UserError;

function attempt(
  wanted: Omit<PromotionRequest, "actor" | "thread">,
  request: MergeRequest,
  asked: Asked,
): Promise<Outcome> {
  const { conversation, mirror, locks, actor } = asked;
  const { forge, project } = conversation;
  // GitLab checks a file's last commit before it writes, not while, so promotions of one branch must take turns.
  return locks.holding(`branch:${forge.name}:${project.path}`, () =>
    promote({ ...wanted, actor: actor.login, thread: request.url }, askerOn(project, actor), mirror.committer()).catch(
      (error) => {
        if (error instanceof UserError) return error;
        throw error;
      },
    ),
  );
}

function askerOn(project: Project, user: User): Asker {
  return {
    canWrite: async () => !["none", "read"].includes(await project.roleOf(user)),
    isOrBelongsTo: async (name) =>
      name.includes("/") ? project.isMember(user, name) : name.toLowerCase() === user.login.toLowerCase(),
  };
}

function outcomeView(outcome: Outcome, { actor, conversation: { project } }: Asked): object {
  const refused = outcome instanceof UserError;
  return {
    result: refused ? "refused" : outcome.result,
    reasons: refused ? outcome.message.split("\n") : [],
    actor: actor.login,
    branch: project.defaultBranch,
    step: !refused && "step" in outcome ? stepView(outcome.step) : null,
    commit:
      !refused && "commit" in outcome
        ? { id: outcome.commit.slice(0, 7), url: project.commitUrl(outcome.commit) }
        : null,
  };
}

/** Says what happened, and offers the next step, or the present one in place of a button that is out of date. */
async function answer(outcome: Outcome, wanted: Wanted, asked: Asked): Promise<void> {
  const { conversation, mirror, eventId } = asked;
  const isRefused = outcome instanceof UserError;
  const offersMore = !isRefused || outcome instanceof OutOfDate;
  const step = offersMore
    ? await stepToOffer(mirror.committer(), wanted.service, isRefused ? undefined : wanted.environment)
    : undefined;
  const next = step && buttonFor(step, false, conversation);
  const variables = {
    ...outcomeView(outcome, asked),
    next: next ? conversation.buttons.draw(next) : null,
    emoji: conversation.forge.button === "emoji",
  };
  await conversation.reply(eventId, conversation.templates.render("promoted.md", variables));
}

import type { Offer } from "../model/answer.ts";
import { UserError } from "../model/errors.ts";
import { code, sameName } from "../model/words.ts";
import { buttonFor } from "../promote/offer.ts";
import { type Assessment, moving } from "../promote/promote.ts";
import { hasEnded, liveHolds } from "../publish/records.ts";
import type { Reply } from "../publish/reply.ts";
import { type Desk, type DeskThread, idOf } from "./desk.ts";
import type { Order } from "./order.ts";
import { commandText } from "./parse.ts";
import { moveText } from "./phrases.ts";

/** The request lives in its button, under the bot's signature, so nothing else has to remember it. */
export function askForApproval(
  order: Order,
  { steps, stops, review }: Assessment,
  afterMerge: boolean,
  desk: Desk,
): Reply {
  const { version, asker } = order;
  const { place, committer, thread, prefix } = desk;
  const button = buttonFor(steps, {
    id: idOf(desk),
    place,
    repository: committer.id,
    version,
    afterMerge,
    askedBy: asker.user,
  });
  if (!button)
    throw new UserError(
      "That is more than a second person could read on one button. Promote fewer services at a time.",
    );
  const asked = `${code(asker.name)} asks to promote ${moveText(moving(steps))}${afterMerge ? " once this is merged" : ""}.`;
  const how = thread ? [`Press the button, or comment ${code(`${prefix} approve`)}.`] : [];
  return {
    outcome: "waiting",
    sentences: [asked, ...stops.map(({ message }) => message), ...how],
    button,
    ...(review && { review }),
  };
}

/** The newest request for each set of values. */
export function pendingApprovals({ offers, records }: DeskThread): Offer[] {
  const isHeld = (offer: Offer): boolean => liveHolds(records).some((held) => held.offer.digest === offer.digest);
  const live = offers.filter((offer) => offer.askedBy && !hasEnded(offer.id, records) && !isHeld(offer));
  return [...new Map(live.map((offer) => [`${offer.services} ${offer.environment}`, offer])).values()];
}

export function isNamed({ services, environment }: Offer, words: readonly string[]): boolean {
  return words.every((word) => [...services, environment].some((name) => sameName(name, word)));
}

/** The one request that `approve` can mean. Throws a `UserError` if there is none, or several. */
export function approvalNamed(words: readonly string[], thread: DeskThread, prefix: string): Offer {
  const [only, another] = pendingApprovals(thread).filter((offer) => isNamed(offer, words));
  if (!only) throw new UserError("No such promotion is waiting for approval in this thread.");
  if (another)
    throw new UserError(
      `Several are waiting. Name one, as in ${commandText(prefix, ["approve", ...only.services, only.environment])}.`,
    );
  return only;
}

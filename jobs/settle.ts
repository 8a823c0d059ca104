import { settle } from "../src/commands/settle.ts";
import { liveHolds } from "../src/publish/records.ts";
import type { SettleJob } from "../src/queue/jobs.ts";
import { type JobContext, replyWithFailure, withRequest } from "./context.ts";
import { answerInThread } from "./thread-desk.ts";

/** A merge request was merged, closed or pushed to, and its held promotions follow. */
export function runSettle({ request }: SettleJob, context: JobContext): Promise<void> {
  let key: string | undefined;
  return withRequest(
    request,
    context,
    async (conversation, mirror) => {
      const comments = await conversation.thread.comments();
      for (const hold of liveHolds(conversation.recordsIn(comments))) {
        key = hold.key;
        const asked = {
          request,
          conversation,
          mirror,
          comments,
          actor: hold.asker,
          eventId: `held-${key}`,
          isLocal: true,
        };
        await answerInThread(asked, context, (desk) => settle(hold, desk, desk.thread));
      }
    },
    // Under another key than its result, so that the hold stands and a later sweep can still carry it out.
    async (conversation, cause) => (key ? replyWithFailure(`failed-${key}`)(conversation, cause) : undefined),
  );
}

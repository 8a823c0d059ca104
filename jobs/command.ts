import { commandDigest, commandEventId } from "../src/commands/events.ts";
import { parseCommand } from "../src/commands/parse.ts";
import { promoteByCommand } from "../src/commands/promote.ts";
import { ownMarked } from "../src/publish/markers.ts";
import type { CommandJob } from "../src/queue/jobs.ts";
import { isWithinRate, type JobContext, replyWithFailure, withRequest } from "./context.ts";

/** A comment that starts with `/leadline`. Its author and text are read from the forge, not from the webhook. */
export function runCommand({ request, commentId, bodyDigest }: CommandJob, context: JobContext): Promise<void> {
  const eventId = commandEventId(commentId);
  return withRequest(
    request,
    context,
    async (conversation, mirror) => {
      const comments = await conversation.thread.comments();
      const comment = comments.find(({ id }) => id === commentId);
      const command = comment && commandDigest(comment.body) === bodyDigest ? parseCommand(comment.body) : undefined;
      if (!comment || !command || comment.own || ownMarked(comments, "reply", eventId).length > 0) return;
      if (!(await isWithinRate(conversation, comment.author, eventId, context))) return;
      context.log.info({ actor: comment.author.login, command: command.name }, "command received");

      const say = (template: string, variables: object): Promise<void> =>
        conversation.reply(eventId, conversation.templates.render(template, variables));
      switch (command.name) {
        case "help":
          return say("help.md", { branch: conversation.project.defaultBranch });
        case "mistake":
          return say("reply.md", { message: command.message });
        case "diff": {
          if ((await conversation.thread.request()).state === "closed")
            return say("reply.md", { message: "This merge request is closed. Reopen it for a review." });
          await context.queues.review(request);
          const [summary] = ownMarked(comments, "summary");
          return say("reviewing.md", { summaryUrl: summary?.url ?? null });
        }
        case "promote":
          await promoteByCommand(command, {
            conversation,
            mirror,
            locks: context.locks,
            actor: comment.author,
            eventId,
          });
      }
    },
    replyWithFailure(eventId),
  );
}

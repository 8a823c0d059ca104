import { type Job, UnrecoverableError, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { Logger } from "pino";
import { messageOf } from "../src/model/errors.ts";
import { commandJob, promoteJob, REQUEST_QUEUE, REVIEW_QUEUE, reviewJob } from "../src/queue/jobs.ts";
import { runCommand } from "./command.ts";
import { isHopeless, type JobContext, type Services } from "./context.ts";
import { runPromote } from "./promote.ts";
import { runReview } from "./review.ts";

/** Works on both queues. The function that it returns stops, after the running jobs unless forced. */
export function startWorkers(
  connection: Redis,
  concurrency: number,
  services: Services,
  log: Logger,
): (force: boolean) => Promise<void> {
  async function work(job: Job): Promise<void> {
    const attempt = job.attemptsMade + 1;
    const jobLog = log.child({
      job: job.name,
      jobId: job.id,
      attempt,
      repository: job.data?.request?.project?.path,
      request: job.data?.request?.number,
    });
    try {
      await dispatch(job, { ...services, log: jobLog, isLastAttempt: attempt >= (job.opts.attempts ?? 1) });
      jobLog.info("job done");
    } catch (error) {
      jobLog.warn(
        { cause: error instanceof Error && !isHopeless(error) ? error.stack : messageOf(error) },
        "job failed",
      );
      // A new error, because BullMQ stores the message and stack in Redis.
      const message = services.redact(messageOf(error));
      throw isHopeless(error) ? new UnrecoverableError(message) : new Error(message);
    }
  }
  const workers = [REVIEW_QUEUE, REQUEST_QUEUE].map((queue) =>
    new Worker(queue, work, { connection, concurrency }).on("error", (error) =>
      log.warn({ cause: error.message }, "queue error"),
    ),
  );
  return async (force) => {
    await Promise.all(workers.map((worker) => worker.close(force)));
  };
}

/** A job of a later release fails here and is retried, by which time a worker of that release may take it. */
function dispatch({ name, data }: Job, context: JobContext): Promise<void> {
  switch (name) {
    case "review":
      return runReview(reviewJob.parse(data), context);
    case "command":
      return runCommand(commandJob.parse(data), context);
    case "promote":
      return runPromote(promoteJob.parse(data), context);
    default:
      throw new Error(`This release has no job named ${name}.`);
  }
}

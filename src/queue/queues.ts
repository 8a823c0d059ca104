import { type JobsOptions, Queue } from "bullmq";
import type { Redis } from "ioredis";
import type { RequestRef } from "../forges/forge.ts";
import { digest } from "../system/digest.ts";
import { type ChatJob, type CommandJob, type PromoteJob, REQUEST_QUEUE, REVIEW_QUEUE, type ReviewJob } from "./jobs.ts";

const JOB_OPTIONS: JobsOptions = {
  attempts: 6,
  backoff: { type: "exponential", delay: 2000, jitter: 0.3 },
  removeOnComplete: { age: 24 * 3600, count: 1000 },
  removeOnFail: { age: 7 * 24 * 3600, count: 1000 },
};

export function requestKey({ project, number }: RequestRef): string {
  return `${project.forge}:${project.id}:${number}`;
}

export interface Backlog {
  queue: string;
  counts: Record<string, number>;
  oldestMs: number;
}

/** Puts jobs on the queues. */
export class Queues {
  readonly #reviews: Queue;
  readonly #requests: Queue;

  constructor(connection: Redis, onError: (error: Error) => void) {
    const options = { connection, defaultJobOptions: JOB_OPTIONS };
    this.#reviews = new Queue(REVIEW_QUEUE, options).on("error", onError);
    this.#requests = new Queue(REQUEST_QUEUE, options).on("error", onError);
  }

  /** One review of a request runs at a time. Pushes during it become one more, after it. */
  async review(request: RequestRef): Promise<void> {
    const job: ReviewJob = { v: 1, request };
    await this.#reviews.add("review", job, { deduplication: { id: requestKey(request), keepLastIfActive: true } });
  }

  async command(job: CommandJob): Promise<void> {
    await this.#requests.add("command", job, { deduplication: { id: digest(requestKey(job.request), job.commentId) } });
  }

  async promote(job: PromoteJob): Promise<void> {
    await this.#requests.add("promote", job, { deduplication: { id: digest(requestKey(job.request), job.pressId) } });
  }

  /** A finished job keeps its id for a while, so a replayed request is not even answered twice. */
  async chat(job: ChatJob): Promise<void> {
    await this.#requests.add("chat", job, { jobId: job.origin.eventId });
  }

  backlog(): Promise<Backlog[]> {
    return Promise.all(
      [this.#reviews, this.#requests].map(async (queue) => {
        const [counts, [oldest]] = await Promise.all([
          queue.getJobCounts("waiting", "active", "delayed", "failed"),
          queue.getWaiting(0, 0),
        ]);
        return { queue: queue.name, counts, oldestMs: oldest ? Date.now() - oldest.timestamp : 0 };
      }),
    );
  }

  async close(): Promise<void> {
    await Promise.all([this.#reviews.close(), this.#requests.close()]);
  }
}

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Redis } from "ioredis";

const LEASE_MS = 15_000;
const WAIT_MS = 5 * 60_000;
const POLL_MS = 50;
const IF_STILL_OURS = 'if redis.call("get", KEYS[1]) ~= ARGV[1] then return 0 end';

/** Mutual exclusion across workers. A killed holder's lease runs out by itself. */
export class Locks {
  readonly #redis: Redis;

  constructor(redis: Redis) {
    this.#redis = redis;
  }

  async holding<Result>(name: string, work: () => Promise<Result>): Promise<Result> {
    const key = `leadline:lock:${name}`;
    const owner = randomUUID();
    const deadline = Date.now() + WAIT_MS;
    while (!(await this.#redis.set(key, owner, "PX", LEASE_MS, "NX"))) {
      if (Date.now() > deadline) throw new Error(`Gave up waiting for the lock ${name}.`);
      await sleep(POLL_MS);
    }
    // If Redis is away, the lease just expires; commits are still guarded by compare-and-swap.
    const ifOurs = (command: string): Promise<unknown> =>
      this.#redis.eval(`${IF_STILL_OURS} return redis.call(${command})`, 1, key, owner).catch(() => 0);
    const renewal = setInterval(() => ifOurs(`"pexpire", KEYS[1], ${LEASE_MS}`), LEASE_MS / 3);
    try {
      return await work();
    } finally {
      clearInterval(renewal);
      await ifOurs('"del", KEYS[1]');
    }
  }
}

import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import type { Redis } from "ioredis";
import { digest } from "../system/digest.ts";
import { isSigned, sign } from "./signature.ts";

export const REPORTS_PATH = "/reports/";
const LINK = /^\/reports\/v1\/(([0-9a-f]{32})\.([0-9a-f]+)\.(\d+))\.([\w-]+)$/;
const DAY_SECONDS = 24 * 3600;
const LIFE_DAYS = 14;
/** The queue shares this memory, and nothing is evicted from it. */
const MAX_STORED_BYTES = 5 * 2 ** 20;

export type FoundReport = { state: "found"; html: string } | { state: "expired" | "unknown" };

/** The newest full report of each merge request, behind a signed link that expires. */
export class ReportStore {
  readonly #redis: Redis;
  readonly #publicUrl: string | undefined;

  constructor(redis: Redis, publicUrl: string | undefined) {
    this.#redis = redis;
    this.#publicUrl = publicUrl;
  }

  /** Returns the link; undefined if the bot has no public address, or the report is too large. */
  async save(request: string, head: string, secret: string, html: () => string): Promise<string | undefined> {
    if (!this.#publicUrl) return undefined;
    const packed = await promisify(gzip)(html());
    if (packed.length > MAX_STORED_BYTES) return undefined;
    const id = digest(request).slice(0, 32);
    // In whole days, so that a review that finds the same again need not edit its comment.
    const expiry = (Math.ceil(Date.now() / 1000 / DAY_SECONDS) + LIFE_DAYS) * DAY_SECONDS;
    const key = keyOf(id);
    const results = await this.#redis.multi().del(key).hset(key, head, packed).expireat(key, expiry).exec();
    for (const [error] of results ?? []) if (error) throw error;
    const claim = `${id}.${head}.${expiry}`;
    return `${this.#publicUrl}${REPORTS_PATH}v1/${claim}.${sign("report link v1", secret, claim)}`;
  }

  async find(path: string, secrets: readonly string[]): Promise<FoundReport> {
    const [, claim = "", id = "", head = "", expiry, signature = ""] = LINK.exec(path) ?? [];
    if (!isSigned("report link v1", secrets, claim, signature)) return { state: "unknown" };
    const packed = Number(expiry) * 1000 > Date.now() && (await this.#redis.hgetBuffer(keyOf(id), head));
    return packed ? { state: "found", html: (await promisify(gunzip)(packed)).toString() } : { state: "expired" };
  }
}

function keyOf(id: string): string {
  return `leadline:report:v1:${id}`;
}

import { createHash } from "node:crypto";
import { join } from "node:path";
import { z } from "zod";
import { digest } from "../lib/digest.ts";
import { readIfPresent, writeAtomically } from "../lib/disk.ts";
import { parseJsonBody } from "../lib/http/json-body.ts";
import type { DownloadResponse } from "./transport.ts";

const recordSchema = z.object({
  sha256: z.string().regex(/^[0-9a-f]{64}$/),
  headers: z.object({ etag: z.string().optional(), link: z.string().optional() }),
});

export function computeSha256(bytes: Buffer): string {
  return createHash("sha256").update(bytes).digest("hex");
}

/**
 * The last successful response to each request. Bodies are stored by digest, but reached only through the request that
 * fetched them, so knowing the digest of another repository's chart is not enough to read it.
 */
export class DownloadCache {
  readonly #folder: string;

  constructor(cacheFolder: string) {
    this.#folder = join(cacheFolder, "downloads");
  }

  /** A damaged entry counts as absent. */
  async read(request: readonly string[]): Promise<DownloadResponse | undefined> {
    const text = await readIfPresent(join(this.#folder, "requests", digest(request)));
    const record = text && parseJsonBody(text, recordSchema);
    const body = record && (await readIfPresent(join(this.#folder, "content", record.sha256)));
    return body && computeSha256(body) === record.sha256 ? { status: 200, headers: record.headers, body } : undefined;
  }

  write(request: readonly string[], { headers: { etag, link }, body }: DownloadResponse): void {
    const sha256 = computeSha256(body);
    writeAtomically(join(this.#folder, "content", sha256), body);
    writeAtomically(
      join(this.#folder, "requests", digest(request)),
      JSON.stringify({ sha256, headers: { etag, link } }),
    );
  }
}

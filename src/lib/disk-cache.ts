import { createHash } from "node:crypto";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { deserialize, serialize } from "node:v8";
import { tryWriteAtomically } from "./disk.ts";

const CHECKSUM_BYTES = 32;

/**
 * Reads a value from the cache on disk. Each entry starts with a checksum, because a truncated render would otherwise
 * read as one with fewer objects. The read is synchronous: with every core rendering, the thread pool would wait.
 */
export function readCached<Value>(cacheFolder: string, key: string): Value | undefined {
  const path = getEntryPath(cacheFolder, key);
  // Throwing takes longer than asking.
  if (!existsSync(path)) return undefined;
  try {
    const entry = readFileSync(path);
    const content = entry.subarray(CHECKSUM_BYTES);
    return computeChecksum(key, content).equals(entry.subarray(0, CHECKSUM_BYTES)) ? deserialize(content) : undefined;
  } catch {
    // The entry has just been removed, or a later Node wrote it.
    return undefined;
  }
}

/** Differs once the entry has been written again. */
export function readCachedStamp(cacheFolder: string, key: string): string {
  try {
    const { ino, mtimeMs } = statSync(getEntryPath(cacheFolder, key));
    return `${ino} ${mtimeMs}`;
  } catch {
    return "none";
  }
}

/** Takes plain data. A failed write is ignored: on a full disk the review only gets slower. */
export function writeCached(cacheFolder: string, key: string, value: unknown): void {
  const content = serialize(value);
  const entry = Buffer.concat([computeChecksum(key, content), content]);
  tryWriteAtomically(getEntryPath(cacheFolder, key), entry);
}

function getEntryPath(cacheFolder: string, key: string): string {
  return join(cacheFolder, "renders", key);
}

function computeChecksum(key: string, content: Buffer): Buffer {
  return createHash("sha256").update(key).update(content).digest();
}

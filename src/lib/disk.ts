import { randomUUID } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

export const SCRATCH_PREFIX = "leadline-scratch-";

/**
 * A private folder that exists for as long as `work` runs. Its removal waits for the disk; with `removesLater`, the result
 * does not wait for that, though the process does before it ends.
 */
export async function withScratchFolder<Result>(
  work: (folder: string) => Promise<Result>,
  { removesLater = false } = {},
): Promise<Result> {
  const folder = await mkdtemp(join(tmpdir(), SCRATCH_PREFIX));
  try {
    return await work(folder);
  } finally {
    const removing = rm(folder, { recursive: true, force: true, maxRetries: 3 });
    if (removesLater) removing.catch(() => undefined);
    else await removing;
  }
}

/**
 * Other processes see the old content or the new, never a part. It is synchronous: with every core rendering, each
 * hand-over to the thread pool would wait for a core.
 */
export function writeAtomically(path: string, content: string | Buffer): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  const tempPath = `${path}.${randomUUID()}`;
  writeFileSync(tempPath, content, { mode: 0o600 });
  renameSync(tempPath, path);
}

/** For a cache, where a full or read-only disk must only cost time. */
export function tryWriteAtomically(path: string, content: string | Buffer): void {
  try {
    writeAtomically(path, content);
  } catch {
    // The next reader finds no entry.
  }
}

export async function readIfPresent(path: string): Promise<Buffer | undefined> {
  try {
    return await readFile(path);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return undefined;
    throw error;
  }
}

/** Differs between any two builds whose code differs, whatever their version numbers. */
export function readBuildId(): string {
  return readFileSync(getPackagePath("dist/build-id.txt"), "utf8");
}

/** A file or folder that ships in leadline's own package. */
export function getPackagePath(...segments: string[]): string {
  return join(dirname(createRequire(import.meta.url).resolve("leadline/package.json")), ...segments);
}

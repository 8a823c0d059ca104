import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export function newFolder() {
  return mkdtempSync(join(tmpdir(), "leadline-test-"));
}

export function removeFolder(folder) {
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
}

/** A folder that goes when the running test ends. */
export function scratch() {
  const folder = newFolder();
  onTestFinished(() => removeFolder(folder));
  return folder;
}

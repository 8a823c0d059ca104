import { createHash } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { readBuildId } from "../lib/disk.ts";

const CHECKSUM_BYTES = 32;

/**
 * Runs a CommonJS bundle, and keeps the code that V8 compiles for `command`, since compiling takes a quarter of a small
 * review. Node has this built in only from version 22.
 */
export function runWithCodeCache(bundle: string, command: string, folder: string): void {
  const path = /^[a-z-]+$/.test(command) ? join(folder, "compiled", command) : undefined;
  const cachedData = path ? readCompiledCode(path) : undefined;
  const source = `(function (require, __filename) {${readFileSync(bundle, "utf8")}\n})`;
  const script = new Script(source, { filename: bundle, cachedData });
  if (path && (!cachedData || script.cachedDataRejected)) {
    // Other exit codes mean that the command did not get far, or does not exist.
    process.on("exit", (code) => code <= 1 && writeCompiledCode(path, script));
  }
  script.runInThisContext()(createRequire(bundle), bundle);
}

/** V8 would run damaged code, or that of another bundle of the same length. */
function computeChecksum(code: Buffer): Buffer {
  return createHash("sha256").update(readBuildId()).update(code).digest();
}

function readCompiledCode(path: string): Buffer | undefined {
  try {
    const entry = readFileSync(path);
    const code = entry.subarray(CHECKSUM_BYTES);
    return computeChecksum(code).equals(entry.subarray(0, CHECKSUM_BYTES)) ? code : undefined;
  } catch {
    return undefined;
  }
}

function writeCompiledCode(path: string, script: Script): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    const code = script.createCachedData();
    writeFileSync(`${path}.${process.pid}`, Buffer.concat([computeChecksum(code), code]), { mode: 0o600 });
    renameSync(`${path}.${process.pid}`, path);
  } catch {
    // In a container image the folder is read-only, so each process compiles for itself.
  }
}

import { createHash } from "node:crypto";
import { accessSync, constants, mkdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { Script } from "node:vm";
import { readBuildId, writeAtomically } from "../lib/disk.ts";

/** A checksum, and a byte that counts the runs that have added to the code. */
const CHECKSUM_BYTES = 32;
const HEADER_BYTES = CHECKSUM_BYTES + 1;
/** V8 compiles only the functions that a run calls, and the first run may be a mere `--help`. */
const RUNS_TO_KEEP = 3;

/**
 * Runs a CommonJS bundle that is wrapped in a function. It keeps the code that V8 compiles for `command` in `folder`,
 * since compiling takes a quarter of a small review. Node has this built in only from version 22.
 */
export function runWithCodeCache(bundle: string, command: string, folder: string): void {
  const path = /^[a-z-]+$/.test(command) ? join(folder, "compiled", command) : undefined;
  const saved = path ? readCompiledCode(path) : undefined;
  const script = new Script(readFileSync(bundle, "latin1"), { filename: bundle, cachedData: saved?.code });
  const runs = saved && !script.cachedDataRejected ? saved.runs : 0;
  if (path && runs < RUNS_TO_KEEP) {
    // Other exit codes mean that the command did not get far, or does not exist.
    process.on("exit", (code) => code <= 1 && writeCompiledCode(path, script, runs + 1));
  }
  script.runInThisContext()(createRequire(bundle), bundle);
}

/** V8 would run damaged code, or that of another bundle of the same length. */
function computeChecksum(code: Buffer): Buffer {
  return createHash("sha256").update(readBuildId()).update(code).digest();
}

function readCompiledCode(path: string): { code: Buffer; runs: number } | undefined {
  try {
    const entry = readFileSync(path);
    const code = entry.subarray(HEADER_BYTES);
    const isWhole = computeChecksum(code).equals(entry.subarray(0, CHECKSUM_BYTES));
    return isWhole ? { code, runs: entry.readUInt8(CHECKSUM_BYTES) } : undefined;
  } catch {
    return undefined;
  }
}

function writeCompiledCode(path: string, script: Script, runs: number): void {
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    accessSync(dirname(path), constants.W_OK);
    const code = script.createCachedData();
    writeAtomically(path, Buffer.concat([computeChecksum(code), Buffer.of(runs), code]));
  } catch {
    // In a container image the folder is read-only, so each process compiles for itself.
  }
}

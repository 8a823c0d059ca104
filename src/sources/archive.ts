import { gunzipSync } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { broken, messageOf } from "../model/errors.ts";
import type { Origin } from "../model/files.ts";
import { code } from "../model/words.ts";
import { type Entry, memoryFile, Snapshot } from "./snapshot.ts";

/** Helm's own limit for an unpacked chart. */
const MAX_UNPACKED_BYTES = 100 * 1024 * 1024;

/** The regular files of a `.tgz`, in memory. Links and names that climb out are left behind. */
export async function unpackArchive(packed: Buffer, origin: Origin): Promise<Snapshot> {
  const entries = new Map<string, Entry>();
  const onReadEntry = (member: ReadEntry): void => {
    const path = member.path.replace(/^\.\//, "");
    const chunks: Buffer[] = [];
    member.on("data", (chunk: Buffer) => chunks.push(chunk));
    member.on("end", () => {
      if (member.type !== "File" && member.type !== "OldFile") return;
      entries.set(path, { type: "file", file: memoryFile(path, Buffer.concat(chunks), origin) });
    });
  };
  try {
    const tarball = gunzipSync(packed, { maxOutputLength: MAX_UNPACKED_BYTES });
    // The parser would unpack a second layer by itself, with no limit.
    if (tarball.toString("latin1", 257, 262) !== "ustar") throw new Error("it holds no tar archive");
    await new Promise((resolve, reject) => {
      new Parser({ strict: true, onReadEntry }).on("error", reject).on("end", resolve).end(tarball);
    });
  } catch (error) {
    const cause = error instanceof RangeError ? "it holds over 100 MiB" : messageOf(error);
    throw broken(`${code(origin.label)} cannot be unpacked: ${cause}.`, {
      fix: "Package it again with `helm package`.",
    });
  }
  return new Snapshot(origin, "", entries);
}

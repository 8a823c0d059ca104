import { mkdirSync, unlinkSync, writeFileSync } from "node:fs";
import { rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { getOrCreate } from "../../lib/collections.ts";
import { uncheckableError } from "../../lib/errors.ts";
import { createYielder } from "../../lib/event-loop.ts";
import { resolveInTree } from "../../lib/paths.ts";
import type { FileSet } from "../../model/files.ts";

/** Writes the inputs of one review's renders into its scratch folder. */
export class InputFolders {
  readonly #parent: string;
  readonly #shared = new Map<string, Promise<string>>();
  /** The names of the files in each folder that has no subfolder, and is to be discarded. */
  readonly #flatFolders = new Map<string, string[]>();
  /** These are used again, since removing a folder may wait for the disk. */
  readonly #emptied: string[] = [];
  #count = 0;

  constructor(scratch: string) {
    this.#parent = join(scratch, "inputs");
  }

  /** Gives the folder. All who pass the same `key` share one. Throws a `ProblemError` for a name that cannot be written. */
  write(files: FileSet, key: string | undefined): Promise<string> {
    if (key !== undefined)
      return getOrCreate(this.#shared, key, () => writeFiles(files, join(this.#parent, key.slice(0, 24))));
    const folder = this.#emptied.pop() ?? join(this.#parent, `own${this.#count++}`);
    const names = [...files.keys()];
    if (names.every((name) => !name.includes("/"))) this.#flatFolders.set(folder, names);
    return writeFiles(files, folder);
  }

  /** Removes the files that were written without a key, while the review goes on. What is left goes with the scratch folder. */
  discard(folders: readonly string[]): void {
    for (const folder of folders) {
      const names = this.#flatFolders.get(folder);
      this.#flatFolders.delete(folder);
      if (names && tryRemoveFiles(folder, names)) this.#emptied.push(folder);
      else rm(folder, { recursive: true, force: true }).catch(() => undefined);
    }
  }
}

function tryRemoveFiles(folder: string, names: readonly string[]): boolean {
  try {
    for (const name of names) unlinkSync(join(folder, name));
    return true;
  } catch {
    return false;
  }
}

async function writeFiles(files: FileSet, folder: string): Promise<string> {
  mkdirSync(folder, { recursive: true });
  const contents = await Promise.all([...files.values()].map((file) => file.read()));
  const folders = new Set([folder]);
  const yieldToEventLoop = createYielder();
  // Synchronous writes: with every core rendering, each hand-over to the thread pool would wait for a core.
  for (const [index, [path, file]] of [...files].entries()) {
    const destination = join(folder, resolveInTree("", path));
    await yieldToEventLoop();
    try {
      if (!folders.has(dirname(destination))) mkdirSync(dirname(destination), { recursive: true });
      folders.add(dirname(destination));
      writeFileSync(destination, contents[index] as Buffer);
    } catch (error) {
      const { code } = error as NodeJS.ErrnoException;
      if (!["ENAMETOOLONG", "EEXIST", "ENOTDIR", "EISDIR"].includes(code ?? "")) throw error;
      throw uncheckableError(`\`${file.path}\` cannot be written to disk (${code}).`, { fix: "Rename the file." });
    }
  }
  return folder;
}

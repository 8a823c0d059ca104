import { mkdirSync, rmdirSync, unlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { getOrCreate } from "../../lib/collections.ts";
import { uncheckableError } from "../../lib/errors.ts";
import { createYielder } from "../../lib/event-loop.ts";
import { dirname, listParentFolders, resolveInTree } from "../../lib/paths.ts";
import type { FileSet } from "../../model/files.ts";

/** What has been put into one folder, as absolute paths. A folder comes before those inside it. */
interface Written {
  files: string[];
  folders: Set<string>;
}

/**
 * Writes the inputs of one review's renders into its scratch folder. Each step is synchronous: with every core
 * rendering, a hand-over to the thread pool would wait for a core.
 */
export class InputFolders {
  readonly #parent: string;
  readonly #shared = new Map<string, Promise<string>>();
  readonly #written = new Map<string, Written>();
  #count = 0;

  constructor(scratch: string) {
    this.#parent = join(scratch, "inputs");
  }

  /** Gives the folder. All who pass the same `key` share one. Throws a `ProblemError` for a name that cannot be written. */
  write(files: FileSet, key: string | undefined): Promise<string> {
    if (key === undefined) return this.#writeFiles(files, join(this.#parent, `own${this.#count++}`));
    return getOrCreate(this.#shared, key, () => this.#writeFiles(files, join(this.#parent, key.slice(0, 24))));
  }

  /** Removes what it has written, which takes a third as long as a search for it. What is left goes with the scratch folder. */
  async remove(tops: readonly string[] = [...this.#written.keys()]): Promise<void> {
    const yieldToEventLoop = createYielder();
    for (const top of tops) {
      const { files = [], folders = [] } = this.#written.get(top) ?? {};
      this.#written.delete(top);
      try {
        for (const path of files) {
          unlinkSync(path);
          await yieldToEventLoop();
        }
        for (const folder of [...folders].reverse()) rmdirSync(folder);
      } catch {
        // A program has left a file of its own there.
      }
    }
  }

  async #writeFiles(files: FileSet, top: string): Promise<string> {
    const written: Written = { files: [], folders: new Set([top]) };
    const addFolder = (folder: string): void => {
      if (written.folders.has(folder)) return;
      mkdirSync(folder, { recursive: true });
      for (const path of [folder, ...listParentFolders(folder)].reverse())
        if (path.length > top.length) written.folders.add(path);
    };
    mkdirSync(top, { recursive: true });
    const contents = await Promise.all([...files.values()].map((file) => file.read()));
    const yieldToEventLoop = createYielder();
    for (const [index, [path, file]] of [...files].entries()) {
      const destination = `${top}/${resolveInTree("", path)}`;
      await yieldToEventLoop();
      try {
        addFolder(dirname(destination));
        writeFileSync(destination, contents[index] as Buffer);
        written.files.push(destination);
      } catch (error) {
        const { code } = error as NodeJS.ErrnoException;
        if (!["ENAMETOOLONG", "EEXIST", "ENOTDIR", "EISDIR"].includes(code ?? "")) throw error;
        throw uncheckableError(`\`${file.path}\` cannot be written to disk (${code}).`, { fix: "Rename the file." });
      }
    }
    this.#written.set(top, written);
    return top;
  }
}

import { UserError } from "../lib/errors.ts";
import { MAX_FILE_MIB, MAX_READ_MIB, MIB } from "../lib/limits.ts";
import { type Child, startProcess, stopProcess } from "../lib/process/run.ts";
import { type Git, GitError } from "./command.ts";

export type Blob = Buffer | "missing" | "too-large";

interface Waiter {
  resolve(blob: Blob): void;
  reject(error: Error): void;
}

/** Reads blobs through one `git cat-file`. `git archive` would let `.gitattributes` hide files. */
export class BlobReader {
  /** An object that was asked for by its id is not there, as happens in a partial clone. */
  hasMissedObject = false;
  readonly #git: Git;
  /** By the number of the request. Taking the first of a long array would move all the others. */
  readonly #waiting = new Map<number, Waiter>();
  #asked = 0;
  #answered = 0;
  #child: Child | undefined;
  #header = "";
  /** The blob being received. `remainingBytes` includes git's closing newline. */
  #body: { chunks: Buffer[] | undefined; remainingBytes: number } | undefined;
  #failure: Error | undefined;
  readonly #maxMiB: number;
  #received = 0;

  /** Once more than `maxMiB` has been read in total, every read fails with a `UserError`. */
  constructor(git: Git, maxMiB = MAX_READ_MIB) {
    this.#maxMiB = maxMiB;
    this.#git = git;
  }

  read(id: string): Promise<Blob> {
    return new Promise((resolve, reject) => {
      if (this.#failure) return reject(this.#failure);
      this.#waiting.set(this.#asked++, { resolve, reject });
      this.#child ??= this.#startGit();
      const { stdin } = this.#child;
      // Batch the ids requested in this tick into one system call.
      if (!stdin.writableCorked) {
        stdin.cork();
        process.nextTick(() => stdin.uncork());
      }
      stdin.write(`${id}\n`);
    });
  }

  /** Starts git now. Otherwise the first read does. */
  start(): void {
    if (!this.#failure) this.#child ??= this.#startGit();
  }

  async close(): Promise<void> {
    this.#failure = new GitError("The repository was closed.");
    if (this.#child) await stopProcess(this.#child);
  }

  #startGit(): Child {
    const child = startProcess("git", ["-C", this.#git.folder, "cat-file", "--batch"], { env: this.#git.env });
    const fail = (): void => {
      this.#failure ??= new GitError(`git cat-file stopped early in ${this.#git.folder}; run "git fsck" there.`);
      for (const waiter of this.#waiting.values()) waiter.reject(this.#failure);
      this.#waiting.clear();
    };
    child.stdout.on("data", (chunk: Buffer) => {
      this.#received += chunk.length;
      if (this.#received <= this.#maxMiB * MIB) return this.#receive(chunk);
      this.#failure ??= new UserError(
        `The files to read come to over ${this.#maxMiB} MiB. Move large files out of the charts and manifests.`,
      );
      child.kill();
    });
    child.stderr.resume();
    child.stdin.on("error", fail);
    return child.on("error", fail).on("close", fail);
  }

  #takeWaiter(): Waiter | undefined {
    const waiter = this.#waiting.get(this.#answered);
    this.#waiting.delete(this.#answered++);
    return waiter;
  }

  #receive(chunk: Buffer): void {
    let rest = chunk;
    while (rest.length > 0) rest = this.#body ? this.#receiveBody(rest, this.#body) : this.#receiveHeader(rest);
  }

  #receiveHeader(chunk: Buffer): Buffer {
    const end = chunk.indexOf("\n");
    this.#header += chunk.toString("latin1", 0, end < 0 ? chunk.length : end);
    if (end < 0) return chunk.subarray(chunk.length);
    // The answer for a missing object repeats its name, which may be a path with spaces and digits.
    const size = Number(/^\w+ \w+ (\d+)$/.exec(this.#header)?.[1]);
    if (/^[0-9a-f]+ missing$/.test(this.#header)) this.hasMissedObject = true;
    this.#header = "";
    if (Number.isNaN(size)) this.#takeWaiter()?.resolve("missing");
    else this.#body = { chunks: size > MAX_FILE_MIB * MIB ? undefined : [], remainingBytes: size + 1 };
    return chunk.subarray(end + 1);
  }

  #receiveBody(chunk: Buffer, body: { chunks: Buffer[] | undefined; remainingBytes: number }): Buffer {
    const part = chunk.subarray(0, body.remainingBytes);
    body.chunks?.push(part);
    body.remainingBytes -= part.length;
    if (body.remainingBytes === 0) {
      const whole = body.chunks && (body.chunks.length === 1 ? part : Buffer.concat(body.chunks));
      this.#takeWaiter()?.resolve(whole ? whole.subarray(0, -1) : "too-large");
      this.#body = undefined;
    }
    return chunk.subarray(part.length);
  }
}

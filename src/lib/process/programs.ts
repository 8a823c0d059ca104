import { closeSync, existsSync, openSync, readSync, statSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import satisfies from "semver/functions/satisfies.js";
import { getOrCreate } from "../collections.ts";
import { digest } from "../digest.ts";
import { readIfPresent, tryWriteAtomically, withScratchFolder, writeAtomically } from "../disk.ts";
import { getErrorMessage, MachineError } from "../errors.ts";
import { installFromCondaForge } from "./mise.ts";
import { type Environment, pickNetworkEnv, run } from "./run.ts";

export interface ProgramSpec {
  title: string;
  /** File names to look for; the first is the one in `condaPackage`. */
  commands: readonly [string, ...string[]];
  /** The variable that names a copy to use. */
  setting: string;
  versionArgs: readonly string[];
  /** A semver range. */
  suitable: string;
  /** Without these two, the program is never fetched. */
  condaPackage?: string;
  pinned?: string;
  /** Variables that make it faster, and leave its output as it is. */
  tuning?: Environment;
}

/** A program that is never fetched is not on PATH. */
export class ProgramNotInstalled extends MachineError {}

export interface Program {
  title: string;
  path: string;
  version: string;
  versionArgs: readonly string[];
}

export interface ProgramOptions {
  /** Where fetched programs are kept. */
  folder: string;
  processEnv: Environment;
  onProgress: (message: string) => void;
}

/** Finds a program: the one that a setting names, else a suitable one on PATH, else the pinned one, fetched once. */
export class Programs {
  readonly #options: ProgramOptions;
  readonly #found = new Map<string, Promise<Program>>();

  constructor(options: ProgramOptions) {
    this.#options = options;
  }

  find(spec: ProgramSpec): Promise<Program> {
    const key = `${spec.setting} ${spec.suitable}`;
    return getOrCreate(this.#found, key, () =>
      this.#locate(spec).catch((error) => {
        // The next job tries again: the network may be back.
        this.#found.delete(key);
        throw error;
      }),
    );
  }

  /** A fact about the program at `path`, cached on disk because starting Helm to ask costs as much as a render. */
  async getCachedFact(
    topic: string,
    path: string,
    probe: () => Promise<string | undefined>,
  ): Promise<string | undefined> {
    const { size, ctimeMs } = statSync(path);
    const cachePath = join(this.#options.folder, topic, digest(path, size, ctimeMs));
    const cached = await readIfPresent(cachePath);
    if (cached) return cached.toString();
    const fact = await probe();
    // In a container image the folder is read-only, so each process probes once.
    if (fact) tryWriteAtomically(cachePath, fact);
    return fact;
  }

  async #locate(spec: ProgramSpec): Promise<Program> {
    const { processEnv } = this.#options;
    const { title, versionArgs } = spec;
    const configured = processEnv[spec.setting]?.trim();
    const candidates = (configured ? [configured] : spec.commands).flatMap((command) =>
      findExecutables(command, processEnv),
    );
    for (const path of candidates) {
      const version = await this.#readVersion(path, spec);
      if (version && satisfies(version, spec.suitable)) return { title, path, version, versionArgs };
    }
    if (configured) {
      throw new MachineError(
        `${spec.setting} is ${configured}, which is not ${spec.title} ${spec.suitable}. Correct or unset it.`,
      );
    }
    if (!spec.pinned) throw new ProgramNotInstalled(`${title} ${spec.suitable} is not on PATH.`);
    return { title, path: await this.#fetch(spec), version: spec.pinned, versionArgs };
  }

  #readVersion(path: string, spec: ProgramSpec): Promise<string | undefined> {
    return this.getCachedFact("versions", path, async () => {
      const env = pickNetworkEnv(this.#options.processEnv);
      const { stdout } = await withScratchFolder((home) =>
        run(path, spec.versionArgs, { env: { ...env, HOME: home }, cwd: home, timeoutMs: 30_000 }),
      );
      return /\d+\.\d+\.\d+/.exec(stdout.toString())?.[0];
    });
  }

  async #fetch(spec: ProgramSpec): Promise<string> {
    const { folder, processEnv, onProgress } = this.#options;
    const wanted = `${spec.condaPackage}@${spec.pinned}`;
    const cachePath = join(folder, "fetched", `${wanted}-${spec.commands[0]}`);
    const cached = (await readIfPresent(cachePath))?.toString();
    if (cached && existsSync(cached)) return cached;
    onProgress(`Fetching ${spec.title} ${spec.pinned} from conda-forge (first use only)…`);
    try {
      const path = join(await installFromCondaForge(wanted, folder, processEnv), spec.commands[0]);
      writeAtomically(cachePath, path);
      return path;
    } catch (error) {
      throw new MachineError(
        `${spec.title} ${spec.suitable} is not on PATH and could not be fetched: ${getErrorMessage(error)} ` +
          `Install it, or set ${spec.setting} to its path.`,
      );
    }
  }
}

/** As a shell would find them: a command with a slash in it is a path. */
export function findExecutables(command: string, processEnv: Environment): string[] {
  const folders = command.includes("/") ? ["."] : (processEnv.PATH ?? "").split(delimiter).filter(Boolean);
  return folders
    .map((folder) => resolve(folder, command))
    .filter((path) => existsSync(path) && statSync(path).isFile() && (statSync(path).mode & 0o111) !== 0);
}

/** Finds a system program such as `prlimit`, even if PATH lacks the system folders. */
export function findSystemTool(name: string, processEnv: Environment): string | undefined {
  return findExecutables(name, { PATH: `${processEnv.PATH ?? ""}:/usr/bin:/bin` })[0];
}

/** Whether the program starts with `#!`. One that cannot be read may be anything, so it counts as a script. */
export function isScript(path: string): boolean {
  const start = Buffer.alloc(2);
  try {
    const file = openSync(path, "r");
    readSync(file, start);
    closeSync(file);
  } catch {
    return true;
  }
  return start.toString() === "#!";
}

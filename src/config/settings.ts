import { availableParallelism } from "node:os";
import { LearnedSecrets } from "../lib/learned-secrets.ts";
import { type Limits, SETTABLE_LIMITS } from "../lib/limits.ts";
import type { Environment } from "../lib/process/run.ts";
import type { SandboxPolicy } from "../lib/process/sandbox.ts";
import { ChartCredentials } from "./credentials.ts";
import { readCacheFolder, readDataFolder, readProgramsFolder } from "./folders.ts";
import { readVariable } from "./variables.ts";

/** What the operator sets for every command. A repository can change none of these. */
export interface Settings {
  /** Mirrors, charts and renders; safe to delete. */
  cacheFolder: string;
  /** The built-in queue. */
  dataFolder: string;
  programsFolder: string;
  /** Templates here replace the built-in ones of the same name. */
  templatesFolder: string | undefined;
  limits: Limits;
  sandbox: SandboxPolicy;
  /** How many renderers one review may run at once. */
  renders: number;
  credentials: ChartCredentials;
  /** Every chart password and registry token that has been read so far. */
  learnedSecrets: LearnedSecrets;
  /** Whether the bot reads the public sources that a default branch names, without a grant. */
  publicSources: boolean;
  /** Whether the templates of helmfiles may be run. */
  helmfileTemplates: boolean;
  env: Environment;
}

export function readSettings(env: Environment): Settings {
  const learnedSecrets = new LearnedSecrets();
  return {
    cacheFolder: readCacheFolder(env),
    dataFolder: readDataFolder(env),
    programsFolder: readProgramsFolder(env),
    templatesFolder: readVariable(env, "LEADLINE_TEMPLATES_DIR"),
    limits: readLimits(env),
    // With forks, anyone at all chooses what the renderers read, next to a credential that can commit.
    sandbox: readVariable(env, "LEADLINE_SANDBOX") ?? (readVariable(env, "LEADLINE_FORKS") ? "require" : "auto"),
    // The extra one keeps a core busy while the next is started.
    renders: readVariable(env, "LEADLINE_RENDERS") ?? availableParallelism() + 1,
    credentials: new ChartCredentials(env, learnedSecrets),
    learnedSecrets,
    publicSources: readVariable(env, "LEADLINE_PUBLIC_SOURCES"),
    helmfileTemplates: readVariable(env, "LEADLINE_HELMFILE_TEMPLATES"),
    env,
  };
}

function readLimits(env: Environment): Limits {
  const limits = Object.entries(SETTABLE_LIMITS).map(([limit, variable]) => [limit, readVariable(env, variable)]);
  return Object.fromEntries(limits);
}

import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../lib/process/run.ts";
import { folder, getEnvText } from "./variable-types.ts";
import type { VariableName } from "./variables.ts";

export function readCacheFolder(env: Environment): string {
  return readFolder(env, "LEADLINE_CACHE_DIR") ?? getXdgFolder(env, "XDG_CACHE_HOME", ".cache");
}

export function readDataFolder(env: Environment): string {
  return readFolder(env, "LEADLINE_DATA_DIR") ?? getXdgFolder(env, "XDG_DATA_HOME", ".local/share");
}

export function readProgramsFolder(env: Environment): string {
  return readFolder(env, "LEADLINE_PROGRAMS_DIR") ?? join(readDataFolder(env), "programs");
}

/** The launcher calls this, and so it does not load the table of all variables. */
function readFolder(env: Environment, name: VariableName): string | undefined {
  return folder.parse(name, getEnvText(env, name));
}

function getXdgFolder(env: Environment, variable: string, defaultInHome: string): string {
  const parent = getEnvText(env, variable);
  if (parent) return resolve(parent, "leadline");
  return join(getEnvText(env, "HOME") ?? homedir(), defaultInHome, "leadline");
}

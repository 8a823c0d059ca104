import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Environment } from "../lib/process/run.ts";
import { getEnvText } from "./variable-types.ts";
import { readVariable } from "./variables.ts";

export function readCacheFolder(env: Environment): string {
  return readVariable(env, "LEADLINE_CACHE_DIR") ?? getXdgFolder(env, "XDG_CACHE_HOME", ".cache");
}

export function readDataFolder(env: Environment): string {
  return readVariable(env, "LEADLINE_DATA_DIR") ?? getXdgFolder(env, "XDG_DATA_HOME", ".local/share");
}

export function readProgramsFolder(env: Environment): string {
  return readVariable(env, "LEADLINE_PROGRAMS_DIR") ?? join(readDataFolder(env), "programs");
}

function getXdgFolder(env: Environment, variable: string, defaultInHome: string): string {
  const parent = getEnvText(env, variable);
  if (parent) return resolve(parent, "leadline");
  return join(getEnvText(env, "HOME") ?? homedir(), defaultInHome, "leadline");
}

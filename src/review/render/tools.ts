import pLimit, { type LimitFunction } from "p-limit";
import type { Settings } from "../../config/settings.ts";
import { Programs } from "../../lib/process/programs.ts";
import { Sandbox } from "../../lib/process/sandbox.ts";
import { ParseMemory } from "./parse-cache.ts";

/** Each takes some hundreds of megabytes, and a whole core while it starts. */
const MAX_API_SERVERS = 2;

/** What rendering keeps from one review to the next. All the jobs of a process share it. */
export interface RenderTools {
  settings: Settings;
  programs: Programs;
  sandbox: Sandbox;
  /** Bounds how many renderers run at once. */
  slots<Result>(render: () => Promise<Result>): Promise<Result>;
  /** Bounds how many throwaway API servers run at once. */
  apiServers<Result>(work: () => Promise<Result>): Promise<Result>;
  parseMemory: ParseMemory;
  /** Called each time a renderer has run. */
  onRendered?: () => void;
  onCacheRead?: (result: "hit" | "miss") => void;
}

export function createRenderTools(
  settings: Settings,
  onProgress: (message: string) => void,
): RenderTools & { slots: LimitFunction } {
  const programs = new Programs({ folder: settings.programsFolder, processEnv: settings.env, onProgress });
  return {
    settings,
    programs,
    sandbox: new Sandbox(settings.sandbox, settings.env, programs, onProgress),
    slots: pLimit(settings.renders),
    apiServers: pLimit(Math.min(settings.renders, MAX_API_SERVERS)),
    parseMemory: new ParseMemory(),
  };
}

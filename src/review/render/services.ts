import type { ProgramSpec } from "../../lib/process/programs.ts";
import { ManifestParser } from "./manifests.ts";
import type { ParseCache } from "./parse-cache.ts";
import { getHelmProgram } from "./programs.ts";
import { Scanner } from "./scanner.ts";
import { SourceReader } from "./source-reader.ts";
import { ToolRunner } from "./tool-runner.ts";
import type { RenderTools } from "./tools.ts";

/** What reads files and runs programs for one review. A function takes a `Pick` of the services that it uses. */
export interface RenderServices {
  reader: SourceReader;
  scanner: Scanner;
  parser: ManifestParser;
  parseCache: ParseCache;
  toolRunner: ToolRunner;
  /** The Helm that the repository's settings ask for. */
  helm: ProgramSpec;
}

export function createRenderServices(
  tools: RenderTools,
  parseCache: ParseCache,
  scratchFolder: string,
  helmVersion: number | undefined,
): RenderServices {
  return {
    reader: new SourceReader(parseCache),
    scanner: new Scanner(parseCache),
    parser: new ManifestParser(parseCache),
    parseCache,
    toolRunner: new ToolRunner(tools, scratchFolder),
    helm: getHelmProgram(helmVersion),
  };
}

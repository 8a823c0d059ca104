import type { Problem } from "../model/errors.ts";
import type { TreeFile } from "../model/files.ts";
import type { JsonObject } from "../model/json.ts";

/** All that is known of a source's render before any program runs. */
export interface Plan {
  /** Equal keys give equal renders. */
  key: string;
  /** Everything that it reads. */
  files: readonly TreeFile[];
  /** The files that it deploys, which therefore are no target of their own. */
  claims: readonly TreeFile[];
  /** Throws a `ProblemError`. */
  render(options: RenderOptions): Promise<Output>;
}

export interface RenderOptions {
  /** For `--api-versions`. */
  apiVersions: readonly string[];
  /** Run the program again, even if its answer is known. */
  repeat?: boolean;
}

export interface Output {
  objects: RenderedObject[];
  /** Parts that are missing from `objects`. */
  problems: Problem[];
}

export interface RenderedObject {
  body: JsonObject;
  file: TreeFile | undefined;
  fromCrds: boolean;
}

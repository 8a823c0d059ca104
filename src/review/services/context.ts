import type { Config } from "../../config/schema.ts";
import type { TreeFile } from "../../model/files.ts";
import type { RenderOptions } from "../../model/output.ts";
import type { Target } from "../../model/target.ts";
import type { Revision } from "../discovery/revision.ts";
import type { SourceReader } from "../render/source-reader.ts";
import type { Rendering } from "../rules/comparison.ts";
import type { KustomizeObject } from "./kustomize-object.ts";

/** What the search for versions may ask about one revision. */
export interface PinContext {
  config: Config;
  revision: Pick<Revision, "tree" | "mayRender" | "hasUnreadParts"> & {
    listFiles(target: Target): Promise<TreeFile[]>;
    renderDefault(target: Target): Promise<{ rendering: Rendering; served: string[] }>;
    render(target: Target, options: RenderOptions): Promise<Rendering>;
  };
  /** Every target of the revision. */
  targets: readonly Target[];
  reader: SourceReader;
  /** The objects of each target's plain manifests and kustomizations, once they have been read. */
  objects: Map<Target, Promise<KustomizeObject[]>>;
}

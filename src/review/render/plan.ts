import type { FileSet, TreeFile } from "../../model/files.ts";
import type { Output, RenderOptions } from "../../model/output.ts";
import type { DeclaredInput } from "../../model/target.ts";

/** All that is known of a source's render before any program runs and any chart is downloaded. */
export interface Plan {
  /** Equal keys give equal renders. */
  key: string;
  /** The files that the render reads, apart from those that must be downloaded. */
  files: readonly TreeFile[];
  /** The files that the source deploys, which therefore are not targets of their own. */
  claims: readonly TreeFile[];
  /** Kinds that the render may produce although `files` do not name them. */
  kinds?: readonly string[];
  /** No template makes its objects, so each of them is a document of `files`, unless it has one of `kinds`. */
  isLiteral?: boolean;
  /** Some of its objects come from files that must be downloaded. */
  hasRemotes?: boolean;
  /**
   * Downloads the rest of the files that the render reads. Called only for a target that is rendered; never throws.
   */
  fetchedFiles?(): Promise<readonly TreeFile[]>;
  /** For a chart: its files as Helm is given them, downloaded if need be. Throws a `ProblemError`. */
  loadChartFiles?(): Promise<FileSet>;
  /** The charts and remote sources that it names. Downloads nothing. Throws a `ProblemError`. */
  listInputs?(): Promise<DeclaredInput[]>;
  /** Throws a `ProblemError`. */
  render(options: RenderOptions): Promise<Output>;
}

import type { PathSegment } from "./json.ts";

/** An error that the user can fix. The message names the cause and the fix; retrying cannot help. */
export class UserError extends Error {
  override readonly name = "UserError";
}

/** A fault of this machine, not of the request. It may be temporary, and only the operator sees its message. */
export class MachineError extends Error {
  override readonly name = "MachineError";
}

/** A place in the repository under review. */
export interface Position {
  file?: string;
  line?: number;
}

/** Why a source, or a part of one, was not rendered. */
export type Problem = RenderFailure | UncheckedPart;

interface ProblemReport extends Position {
  message: string;
  fix?: string;
  /** Where there is no `file`: the field to blame in the object that declares the target. */
  declaredAt?: PathSegment[];
}

/** The source is broken: its deployer would fail to render it too. */
export interface RenderFailure extends ProblemReport {
  kind: "broken";
  cause?: ProblemCause;
  /** Set where the failure also hides which objects or targets there would be. */
  scope?: AnyObjectScope;
}

/** Something that may well deploy, but that leadline cannot see. */
export interface UncheckedPart extends ProblemReport {
  kind: "unknown";
  /** Without a scope, it is an `input` that has no key. */
  scope?: UncheckedScope;
  /** The rendered objects that may be incomplete without it: all, or those of the listed templates. */
  mayAlter?: "all" | string[];
  outOfReach?: OutOfReach;
}

/** A download that failed. Reports name all the addresses with one reason together. */
export interface OutOfReach {
  address: string;
  /** Worded to follow one address or several. */
  reason: string;
}

/** What is unseen. Its `key` is equal at base and head if the change leaves the unseen part alone. */
export type UncheckedScope =
  /** Something that shapes the objects. With `isTextOnly`, such as encrypted values, it cannot add or remove an object or a field. */
  | { unseen: "input"; key?: string; isTextOnly?: true }
  /** Something of so little weight that it is worth a note and no warning. */
  | { unseen: "detail"; key?: string }
  /** What `lookup` would find in the cluster. It bears only on the listed templates, and is worth only a note. */
  | { unseen: "lookups"; key: string; templates: string[] }
  /** The version of a dependency that the chart asks for, while Helm renders an older copy under `charts/`. */
  | { unseen: "dependency-version"; key: string }
  /** The declared chart, in whose place a chart of this repository is rendered as a guess. */
  | { unseen: "chart"; key?: undefined }
  /** All the objects of one subchart. */
  | { unseen: "subchart"; key?: string; name: string }
  /** A remote resource, chart or plugin that a kustomization was built without. `kinds` are all that it can add. */
  | { unseen: "part"; key: string; name: string; kinds?: string[] }
  | AnyObjectScope;

/** Any object of the target might come from the unseen part. */
interface AnyObjectScope {
  unseen: "any-object";
  key: string;
}

/** Lets a rule tell one render failure from another. */
export type ProblemCause =
  | "declaration-malformed"
  /** A file does not parse, so no values could make it render. */
  | "file-malformed"
  | "repo-url-empty"
  | "revision-missing"
  | "source-incomplete"
  | "source-path-missing"
  | "source-type-ambiguous"
  | "values-file-missing"
  | "values-ref-invalid"
  | "values-ref-revision-conflict"
  /** The chart refuses its values, so values that are not in git might satisfy it. */
  | "values-refused";

/** Ends the work on one source. Other sources and targets go on. */
export class ProblemError extends Error {
  override readonly name = "ProblemError";
  readonly problem: Problem;

  constructor(problem: Problem) {
    // It is an outcome and no defect, and a review may throw thousands, so it gets no stack trace.
    const { stackTraceLimit } = Error;
    Error.stackTraceLimit = 0;
    super(problem.message);
    Error.stackTraceLimit = stackTraceLimit;
    this.problem = problem;
  }
}

type ProblemDetails<Kind extends Problem> = Omit<Kind, "kind" | "message">;

export function renderError(message: string, details: ProblemDetails<RenderFailure> = {}): ProblemError {
  return new ProblemError({ kind: "broken", message, ...details });
}

export function uncheckableError(message: string, details: ProblemDetails<UncheckedPart> = {}): ProblemError {
  return new ProblemError({ kind: "unknown", message, ...details });
}

/** The problem inside a caught error. Any other error is thrown on. */
export function getProblem(error: unknown): Problem {
  if (error instanceof ProblemError) return error.problem;
  throw error;
}

export function hasCause(problem: Problem, ...causes: readonly ProblemCause[]): boolean {
  return problem.kind === "broken" && problem.cause !== undefined && causes.includes(problem.cause);
}

/** Whether so little is unseen that the review still counts as complete. */
export function isMinor({ scope }: Problem): boolean {
  return scope?.unseen === "detail" || scope?.unseen === "lookups";
}

/** Whether the unseen part may hold an object of one of those kinds. */
export function mayHideKinds(problem: Problem, kinds: readonly string[]): boolean {
  const { scope } = problem;
  if (scope?.unseen === "part") return scope.kinds?.some((kind) => kinds.includes(kind)) ?? true;
  return !isMinor(problem) && !(scope?.unseen === "input" && scope.isTextOnly);
}

/** Whether the objects that were rendered may have other fields once the unseen part is there. */
export function mayAlterFields(problem: Problem): boolean {
  if (problem.kind !== "unknown") return false;
  const { mayAlter, scope } = problem;
  return mayAlter !== undefined || !scope || (scope.unseen === "input" && !scope.isTextOnly);
}

/** The name of the subchart that was left out, if that is the problem. */
export function getMissingSubchart({ scope }: Problem): string | undefined {
  return scope?.unseen === "subchart" ? scope.name : undefined;
}

/** Whether an object that base has and head lacks may only have gone out of sight. */
export function hasNewBlindSpot(base: readonly Problem[], head: readonly Problem[]): boolean {
  const isAtBase = (key: string): boolean =>
    base.some(({ scope }) => scope?.unseen === "any-object" && scope.key === key);
  return (
    head.some(({ scope }) => scope?.unseen === "any-object" && !isAtBase(scope.key)) ||
    listOneSidedParts(head, base).some(({ scope }) => scope?.unseen === "part" && !scope.kinds)
  );
}

/** The parts of a kustomization that one side is built without, and that the other side builds or does not have. */
export function listOneSidedParts<Item extends Problem>(side: readonly Item[], other: readonly Problem[]): Item[] {
  const names = new Set(other.map(({ scope }) => scope?.unseen === "part" && scope.name));
  return side.filter(({ scope }) => scope?.unseen === "part" && !names.has(scope.name));
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** For `catch`: gives undefined for a render problem that the caller can do without. Any other error is thrown on. */
export function ignoreProblem(error: unknown): undefined {
  if (error instanceof ProblemError) return undefined;
  throw error;
}

/** Undefined where `work` ends in a `UserError`. */
export function ignoreUserError<Result>(work: Promise<Result>): Promise<Result | undefined> {
  return work.catch((error) => {
    if (error instanceof UserError) return undefined;
    throw error;
  });
}

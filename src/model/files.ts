/** A place other than the commit under review: another revision or repository, or an archive. */
export interface Origin {
  label: string;
  /** Shell commands that put its files into the empty folder `$dir`, for a fix that needs them. */
  fetch: readonly string[];
}

/** A file's content and where it came from. */
export interface TreeFile {
  /** From the root of its tree, with links resolved. */
  readonly path: string;
  /** Equal ids mean equal bytes. */
  readonly id: string;
  /** Where it lives. Undefined for a file of the commit under review, the only kind that an author can edit. */
  readonly origin: Origin | undefined;
  read(): Promise<Buffer>;
  /** Like `read`, but the file does not count among its tree's `listReadIds`. */
  peek?(): Promise<Buffer>;
}

/** Files by their path inside some folder. */
export type FileSet = ReadonlyMap<string, TreeFile>;

/**
 * A commit, a work tree or an archive. Paths have no leading slash, and the root is `""`.
 * Links are followed; a path that leaves the tree throws a `ProblemError`.
 */
export interface FileTree {
  readonly origin: Origin | undefined;
  /** The commit, where there is one. */
  readonly revision: string;
  /** Every regular file, in order. */
  listFiles(): readonly TreeFile[];
  /** The links that lead to a file, by their own paths. */
  listLinks(): FileSet;
  getFile(path: string): TreeFile | undefined;
  /** The commit of each submodule, by its path. */
  listSubmodules(): ReadonlyMap<string, string>;
  /** What each link and each submodule points at, by its path. */
  listPointers(): ReadonlyMap<string, string>;
  /** The content ids of the files that have been read so far. Only a commit in git can tell. */
  listReadIds?(): Iterable<string> | undefined;
  /** What has been worked out from the paths, for those who ask again. Snapshots with the same paths share it. */
  readonly derivedFromPaths?: Map<string, unknown>;
  isFolder(path: string): boolean;
  listFolder(folder: string, options: { recurse: boolean }): FileSet;
  /** Lists the folder at any depth. It skips bad links and submodules, and so never throws. */
  listFolderLeniently(folder: string): FileSet;
}

/** The file as UTF-8 text, less any byte order mark. */
export async function readText(file: TreeFile): Promise<string> {
  const text = (await file.read()).toString();
  return text.startsWith("\ufeff") ? text.slice(1) : text;
}

/** The path to show an author, if the file is theirs to edit. */
export function getEditablePath(file: TreeFile | undefined): string | undefined {
  return file && file.origin === undefined ? file.path : undefined;
}

/** A file's name for a message, in backticks, with its origin if it lives elsewhere. */
export function describeFile(file: Pick<TreeFile, "path" | "origin">): string {
  return file.origin === undefined ? `\`${file.path}\`` : `\`${file.path}\` of \`${file.origin.label}\``;
}

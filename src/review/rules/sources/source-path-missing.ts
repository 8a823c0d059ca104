import { posix } from "node:path";
import { normalizeGitAddress } from "../../../git/address.ts";
import { unique } from "../../../lib/collections.ts";
import { basename, dirname, listParentFolders } from "../../../lib/paths.ts";
import { code, findNearest } from "../../../lib/text.ts";
import { type DeclaredSource, findDeclaredSource } from "../../../model/application.ts";
import type { FileTree } from "../../../model/files.ts";
import { locateInDeclaration } from "../applications/declaration.ts";
import { diagnoseByCause } from "../rendering/diagnose-by-cause.ts";
import type { Comparison, Rule, RuleContext } from "../rule.ts";
import { createValueEdit, type LineEdit } from "../suggestion.ts";
import { findOwnRepoUrl } from "./own-url.ts";

/** The likely reason why the folder is missing, and the edit that corrects it. */
interface Suggestion {
  /** The field to edit. */
  key: "path" | "repoURL" | "targetRevision";
  remark: string;
  fix: string;
  edit?: LineEdit | undefined;
}

export const sourcePathMissing: Rule = {
  id: "source-path-missing",
  severity: "error",
  explanation:
    "The `path` of an Application's source is no folder of that repository and revision, so nothing of the Application syncs. The " +
    "finding says so if the folder is in this repository or another of the Application's, or if the change removes it.",
  fix: "Correct `path`, `repoURL` or `targetRevision`, or remove the Application together with its folder.",
  diagnose: diagnoseByCause(["source-path-missing"], async (problem, comparison, context) => {
    const source = findDeclaredSource(comparison.target.application, problem.declaredAt);
    if (!source?.path) return undefined;
    const folder = posix.join(".", source.path).replace(/\/$/, "");
    const suggestion =
      (await findInOtherSource(folder, source, comparison, context)) ??
      (await findSimilarFolder(folder, source, comparison, context));
    return {
      ...(await locateInDeclaration(comparison, context, [...source.declaredAt, suggestion.key], suggestion.edit)),
      headline: `${code(comparison.target.name)} deploys a folder that is not there`,
      message: `${problem.message} ${suggestion.remark}`.trim(),
      fix: suggestion.fix,
    };
  }),
};

function listFolders(tree: FileTree | undefined): string[] {
  return unique(
    unique(tree?.listFiles().map(({ path }) => dirname(path)) ?? []).flatMap((path) => [
      path,
      ...listParentFolders(path),
    ]),
  );
}

/** Looks for the folder in this repository, then in the Application's other sources. */
async function findInOtherSource(
  folder: string,
  source: DeclaredSource,
  comparison: Comparison,
  context: RuleContext,
): Promise<Suggestion | undefined> {
  const { repositories, head } = context;
  const suggestRepository = (url: string | undefined, revision: string, remark: string): Suggestion => {
    const keepsRevision = revision === source.revision;
    return {
      key: "repoURL",
      remark,
      fix: `Set \`repoURL\` to ${url ? code(url) : "this repository's address"}${keepsRevision ? "" : `, and \`targetRevision\` to ${code(revision)}`}.`,
      edit: url && keepsRevision ? createValueEdit("repoURL", source.url, url) : undefined,
    };
  };
  if (listFolders(head.tree).includes(folder)) {
    if (repositories.isOwn(source.url)) {
      const fix = "Set `targetRevision` to this branch, or to a revision that has the folder.";
      return { key: "targetRevision", remark: "It is on the branch that this merges into.", fix };
    }
    const url = await findOwnRepoUrl(comparison, context);
    const follows = url && (await repositories.getRevisionKind(url, source.revision)) === "followed";
    const named = repositories.ownAddress ? `, ${code(repositories.ownAddress)}` : "";
    return suggestRepository(url, follows ? source.revision : "HEAD", `It is in this repository${named}.`);
  }
  for (const { url, revision, packaged } of comparison.target.application?.sources ?? []) {
    if (!url || packaged || !listFolders(await repositories.open(url, revision)).includes(folder)) continue;
    return suggestRepository(
      url,
      revision,
      `It is in the Application's other source, ${code(normalizeGitAddress(url))}.`,
    );
  }
  return undefined;
}

async function findSimilarFolder(
  folder: string,
  source: DeclaredSource,
  { base }: Comparison,
  context: RuleContext,
): Promise<Suggestion> {
  const tree = await context.repositories.open(source.url, source.revision);
  const folders = listFolders(tree);
  const old = new Set(tree === context.head.tree ? listFolders(context.base.tree) : []);
  const isRemoved = old.has(folder) && base !== undefined;
  // A removed folder can only have been renamed to a new folder. The existing ones belong to other Applications.
  const candidates = isRemoved ? folders.filter((path) => !old.has(path)) : folders;
  const sameName = candidates.filter((path) => basename(path) === basename(folder));
  const meant = findNearest(folder, candidates) ?? (sameName.length === 1 ? sameName[0] : undefined);
  const otherwise = isRemoved ? "Remove the Application too, or correct `path`." : "Correct `path`, or add the folder.";
  return {
    key: "path",
    remark: isRemoved ? "This change removes it, but the Application still deploys it." : "",
    fix: meant ? `Correct \`path\`. Did you mean ${code(meant)}?` : otherwise,
    edit: meant ? createValueEdit("path", source.path ?? "", meant) : undefined,
  };
}

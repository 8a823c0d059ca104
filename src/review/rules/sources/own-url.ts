import { listApplications } from "../applications/declaration.ts";
import type { Comparison, RuleContext } from "../rule.ts";

/** This repository's address as its Applications write it, which is the form that Argo CD has credentials for. */
export async function findOwnRepoUrl(
  { target }: Comparison,
  { head, repositories }: RuleContext,
): Promise<string | undefined> {
  for (const candidate of [target, target.parent, ...(await listApplications(head))]) {
    const own = candidate?.application?.sources.find(({ url }) => repositories.isOwn(url));
    if (own) return own.url;
  }
  return undefined;
}

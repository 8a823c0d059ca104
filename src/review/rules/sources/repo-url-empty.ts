import { code } from "../../../lib/text.ts";
import { findDeclaredSource } from "../../../model/application.ts";
import { locateInDeclaration } from "../applications/declaration.ts";
import { diagnoseByCause } from "../rendering/diagnose-by-cause.ts";
import type { Rule } from "../rule.ts";
import { createValueEdit } from "../suggestion.ts";
import { findOwnRepoUrl } from "./own-url.ts";

export const repoUrlEmpty: Rule = {
  id: "repo-url-empty",
  severity: "error",
  explanation:
    "A source of an Application has no `repoURL`, as when a placeholder was never filled in. Argo CD refuses the whole Application.",
  fix: "Set it to the repository's address.",
  diagnose: diagnoseByCause(["repo-url-empty"], async ({ declaredAt = [] }, comparison, context) => {
    const { target, base } = comparison;
    const source = findDeclaredSource(target.application, declaredAt);
    const former = base?.target.application?.sources.find(
      ({ path, ref }) => (path ?? ref) && path === source?.path && ref === source?.ref,
    );
    const valuesEntry = target.application?.valuesEntries.find(({ holder }) => holder === source);
    const wanted = source?.path ?? valuesEntry?.path;
    const isHere = context.head.tree.listFiles().some(({ path }) => path === wanted || path.startsWith(`${wanted}/`));
    const url = former?.url || (wanted && isHere ? await findOwnRepoUrl(comparison, context) : undefined);
    return {
      ...(await locateInDeclaration(
        comparison,
        context,
        declaredAt,
        url ? createValueEdit("repoURL", "", url) : undefined,
      )),
      headline: `${code(target.name)} has an empty \`repoURL\``,
      message: `${source?.path ? `The source of ${code(source.path)}` : "A source"} has no \`repoURL\`, so Argo CD refuses the Application and syncs none of it.`,
      fix: url ? `Set it to the repository's address, probably ${code(url)}.` : "Set it to the repository's address.",
    };
  }),
};

import { flatMapAsync, groupBy, unique } from "../../../lib/collections.ts";
import { code, formatList } from "../../../lib/text.ts";
import { formatResource } from "../../../model/resource.ts";
import { listApplications } from "../applications/declaration.ts";
import { checkEditedApplications } from "../applications/edited-applications.ts";
import type { Comparison, FindingDraft, Rule, RuleContext } from "../rule.ts";
import { createValueEdit } from "../suggestion.ts";
import {
  listConfiguredRegistrations,
  matchRegistration,
  type Registration,
  readRegistration,
} from "./registrations.ts";

const UNLESS_PUBLIC = "Unless the repository is public, Argo CD cannot read it.";

const checkEditedAddresses = checkEditedApplications(
  async ({ after, application, oldApplication, locate }, context) => {
    const old = oldApplication?.sources.map(({ url }) => url) ?? [];
    const added = application.sources.filter(({ url }) => url && !old.includes(url));
    if (added.length === 0) return [];
    const registrations = await listRegistrations("head", context);
    return flatMapAsync(added, async ({ url, declaredAt, packaged }): Promise<FindingDraft[]> => {
      const match = matchRegistration(url, registrations);
      const headline = `Argo CD may have no credentials for ${code(after.name)}`;
      if (!("registration" in match)) {
        // Chart repositories are mostly public, and nobody lists them.
        if (match.kind === "found" || packaged || context.config.repositories.length === 0) return [];
        return [
          {
            ...(await locate([...declaredAt, "repoURL"])),
            headline,
            message: `${code(url)} is in no repository Secret, nor under \`repositories\` in \`.leadline.yaml\`. ${UNLESS_PUBLIC}`,
            fix: "Correct the address, or register it with Argo CD and list it.",
          },
        ];
      }
      const { url: known, by, isPrefix } = match.registration;
      const position = await locate(
        [...declaredAt, "repoURL"],
        isPrefix ? undefined : createValueEdit("repoURL", url, known),
      );
      if (match.kind === "respelt") {
        return [
          {
            ...position,
            severity: "note",
            headline: `${code(after.name)} spells its repository differently`,
            message: `${code(url)} is spelt ${code(known)} in ${by}. Argo CD takes the two for the same.`,
            fix: "Nothing to do, though one spelling is easier to search for.",
          },
        ];
      }
      return [
        {
          ...position,
          headline,
          message: `To Argo CD, ${code(url)} does not match ${code(known)} of ${by}: another protocol, user, port or a trailing slash counts. ${UNLESS_PUBLIC}`,
          fix: `${isPrefix ? "Start `repoURL` with" : "Set `repoURL` to"} ${code(known)}, or register this address too.`,
        },
      ];
    });
  },
);

export const repoUrlMismatch: Rule = {
  id: "repo-url-mismatch",
  severity: "warning",
  explanation:
    "A `repoURL` and the repository or `repo-creds` Secret for the same repository no longer match, so Argo CD reads it with no " +
    "credentials. Another protocol, user or port, or a trailing slash, breaks the match; letter case and `.git` do not, and get a note. " +
    "Where the Secrets are not in git, list their addresses under `repositories` in `.leadline.yaml`; any other git address is then reported too.",
  fix: "Spell the address as Argo CD has it, or register the new one.",
  check: async (comparison, context) => [
    ...(await checkEditedAddresses(comparison, context)),
    ...(await checkEditedSecrets(comparison, context)),
  ],
};

async function listRegistrations(side: "base" | "head", context: RuleContext): Promise<Registration[]> {
  const secrets = [
    ...(await context[side].findPlainObjects("Secret")),
    ...context.affected.flatMap((comparison) => comparison[side]?.resources ?? []),
  ];
  return [...unique(secrets.map(readRegistration)), ...listConfiguredRegistrations(context.config)];
}

/** Finds a repository Secret whose address changes while Applications still use the old address. */
function checkEditedSecrets({ target, changes }: Comparison, context: RuleContext): Promise<FindingDraft[]> {
  return flatMapAsync(changes, async ({ before, after }): Promise<FindingDraft[]> => {
    const old = readRegistration(before);
    const current = readRegistration(after);
    if (!after || !old || !current || old.url === current.url) return [];
    const registrations = await listRegistrations("head", context);
    const uses = (await listApplications(context.head)).flatMap(({ name, application }) =>
      (application?.sources ?? []).map(({ url }) => ({ name, url })),
    );
    const isFound = (url: string, among: readonly Registration[]): boolean =>
      ["found", "respelt"].includes(matchRegistration(url, among).kind);
    const withoutCredentials = uses.filter(({ url }) => isFound(url, [old]) && !isFound(url, registrations));
    const position = await context.locate(target, after, ["stringData", "url"]);
    return [...groupBy(withoutCredentials, ({ url }) => url)].map(([url, users]) => ({
      ...position,
      resource: formatResource(after),
      headline: `Argo CD loses its credentials for ${code(url)}`,
      message: `It no longer matches ${code(url)}, the address in ${formatList(unique(users.map(({ name }) => code(name))), 5)}. ${UNLESS_PUBLIC}`,
      fix: "Change their `repoURL` too, or keep a Secret for the old address until they have moved.",
    }));
  });
}

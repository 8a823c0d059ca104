import { code, formatList } from "../../../lib/text.ts";
import { getEditablePath, readText } from "../../../model/files.ts";
import type { Target } from "../../../model/target.ts";
import type { Rule, RuleContext } from "../rule.ts";

export const kubeContextChanged: Rule = {
  id: "kube-context-changed",
  severity: "warning",
  explanation:
    "A helmfile release gets another `kubeContext`. The next `helmfile apply` installs it in that cluster, over any release " +
    "of the same name there, and leaves the old one running.",
  fix: "Keep the old context, unless the release is meant to move or the context was only renamed.",
  async check({ base, head }, context) {
    const current = head?.target;
    if (current?.cluster.kind !== "helmfile" || current.sources.length === 0) return [];
    const old = base?.target ?? findMovedRelease(current, context);
    const [from, to] = [old && getKubeContext(old), current.cluster.kubeContext];
    if (from === undefined || from === to) return [];
    const describe = (name: string): string => (name ? code(name) : "the current context");
    const overwritten = context.head.listedTargets
      .filter((other) => to && other.id !== current.id && getKubeContext(other) === to && isSameRelease(other, current))
      .map(({ name }) => code(name));
    const effect = overwritten.length > 0 ? `overwrites ${formatList(overwritten)} there` : "installs it there";
    return [
      {
        ...(await locateContext(current, to)),
        headline: `${code(current.name)} moves from ${describe(from)} to ${describe(to)}`,
        message: `Its \`kubeContext\` changes. The next \`helmfile apply\` ${effect}, and leaves the release in ${describe(from)} running.`,
        fix: `If the move is meant, uninstall the old release by hand. Otherwise keep ${describe(from)}.`,
      },
    ];
  },
};

function getKubeContext({ cluster }: Target): string | undefined {
  return cluster.kind === "helmfile" ? cluster.kubeContext : undefined;
}

function isSameRelease(a: Target, b: Target): boolean {
  const [one, other] = [a, b].map(({ id }) => id.split("/").at(-1));
  return one === other && a.namespace === b.namespace && a.sources.length > 0;
}

/** A release's own `kubeContext` is part of its id, so a change of it looks like one removed target and one added. */
function findMovedRelease(added: Target, { affected }: RuleContext): Target | undefined {
  const getGroup = ({ cluster }: Target): string | undefined =>
    cluster.kind === "helmfile" ? cluster.group : undefined;
  return affected.find(
    ({ head, target }) => !head && getGroup(target) === getGroup(added) && isSameRelease(target, added),
  )?.target;
}

async function locateContext({ declaredBy = [] }: Target, name: string): Promise<{ file?: string; line?: number }> {
  for (const file of declaredBy) {
    const lines = (await readText(file)).split("\n");
    const matches = lines.flatMap((text, index) =>
      text.includes("kubeContext") && text.includes(name) ? [index + 1] : [],
    );
    if (matches.length > 0) return { file: getEditablePath(file), line: matches.length === 1 ? matches[0] : undefined };
  }
  return { file: getEditablePath(declaredBy[0]) };
}

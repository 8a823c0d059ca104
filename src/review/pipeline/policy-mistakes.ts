import { ConfigError, type ConfigMistake, loadConfig } from "../../config/load.ts";
import type { Finding, Severity } from "../../model/review.ts";
import type { TargetOutline } from "../../model/target.ts";
import { policyDenied } from "../rules/policies/policy-denied.ts";
import { notChecked } from "../rules/rendering/not-checked.ts";
import { settingsInvalid } from "../rules/settings-invalid.ts";
import { readPolicyFolders } from "./policy-folders.ts";
import type { DiscoveryInput } from "./workspace.ts";

/**
 * Reports the faults of the folders under `policies`. One that the change brings is an error. One that the target
 * branch has already makes the review incomplete, unless the change fixes it and there is no object to judge.
 */
export async function reportPolicyMistakes(
  onTip: readonly ConfigMistake[],
  { config, head, isWholeRepository }: DiscoveryInput,
  { targets, hasChanges }: { targets: readonly TargetOutline[]; hasChanges: boolean },
): Promise<Finding[]> {
  if (config.rules[policyDenied.id] === "off") return [];
  const createFindings = (mistakes: readonly ConfigMistake[], rule: string, severity: Severity | "off"): Finding[] =>
    severity === "off"
      ? []
      : mistakes.map(({ file, line, text }) => ({
          rule,
          severity,
          target: file,
          targetId: file,
          file,
          line,
          headline: `Some review-only policies ${rule === notChecked.id ? "were not" : "cannot be"} applied`,
          message: text,
          fix: "Correct it, or take the folder out of `policies` in `.leadline.yaml`.",
        }));
  if (isWholeRepository) return createFindings(onTip, settingsInvalid.id, settingsInvalid.severity);

  // Settings that do not load are reported elsewhere.
  const proposed = await loadConfig(head).catch((error) =>
    error instanceof ConfigError ? undefined : Promise.reject(error),
  );
  const atHead = proposed ? (await readPolicyFolders(proposed.config, head, targets)).mistakes : onTip;
  const isIn = (mistakes: readonly ConfigMistake[], { text }: ConfigMistake): boolean =>
    mistakes.some((other) => other.text === text);
  return [
    ...createFindings(
      atHead.filter((mistake) => !isIn(onTip, mistake)),
      settingsInvalid.id,
      config.rules[settingsInvalid.id] ?? settingsInvalid.severity,
    ),
    ...createFindings(
      onTip.filter((mistake) => hasChanges || isIn(atHead, mistake)),
      notChecked.id,
      config.rules[notChecked.id] ?? notChecked.severity,
    ),
  ];
}

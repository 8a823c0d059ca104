import type { ProgramSpec } from "../../lib/process/programs.ts";

/**
 * Describes the Helm to run. With no `helmVersion` configured, a Helm 3 or 4 on PATH will do; failing that, 4 is
 * fetched.
 */
export function getHelmProgram(major: number | undefined): ProgramSpec {
  return {
    title: "Helm",
    commands: major === 3 ? ["helm", "helm3"] : ["helm", "helm4"],
    setting: major === 3 ? "LEADLINE_HELM3" : "LEADLINE_HELM",
    versionArgs: ["version", "--short"],
    suitable: getSuitableHelmRange(major),
    condaPackage: "kubernetes-helm",
    pinned: major === 3 ? "3.19.0" : "4.2.0",
    // Helm spends a third of a small render on parsing kubectl's help texts, which it never prints. Few are in French.
    tuning: { LC_MESSAGES: "fr_FR.UTF-8" },
  };
}

/** Helm 3.16 brought `--skip-schema-validation`, without which a schema could make Helm fetch a URL. */
function getSuitableHelmRange(major: number | undefined): string {
  if (major === 3) return "^3.16";
  return major === 4 ? "^4" : "^3.16 || ^4";
}

export const KUSTOMIZE: ProgramSpec = {
  title: "Kustomize",
  commands: ["kustomize"],
  setting: "LEADLINE_KUSTOMIZE",
  versionArgs: ["version"],
  suitable: "^5",
  condaPackage: "kustomize",
  pinned: "5.8.1",
};

export const HELMFILE: ProgramSpec = {
  title: "helmfile",
  commands: ["helmfile"],
  setting: "LEADLINE_HELMFILE",
  versionArgs: ["--version"],
  suitable: "^1.5",
  condaPackage: "helmfile",
  pinned: "1.5.2",
};

/** Either the C++ or the Go program will do. It is never fetched. */
export const JSONNET: ProgramSpec = {
  title: "Jsonnet",
  commands: ["jsonnet"],
  setting: "LEADLINE_JSONNET",
  versionArgs: ["--version"],
  suitable: ">=0.17",
};

import minVersion from "semver/ranges/min-version.js";
import validRange from "semver/ranges/valid.js";
import { createMemoryFile } from "../../../git/snapshot.ts";
import type { UncheckedPart } from "../../../lib/errors.ts";
import { formatJson } from "../../../lib/json.ts";
import type { PackagedChart } from "../../../model/target.ts";
import type { Chart } from "./chart.ts";

export const PLACEHOLDER_TEMPLATE = "templates/leadline-stand-in.yaml";

/**
 * Creates an empty chart to take the place of a dependency that is out of reach. The placeholder prints a digest of
 * its values, which tells whether the dependency is switched on and whether the change touches it.
 */
export function createPlaceholderChart({ name, version, repository }: PackagedChart, problem: UncheckedPart): Chart {
  const exact = (validRange(version) && minVersion(version)?.version) || "0.0.0";
  const texts = {
    "Chart.yaml": formatJson({ apiVersion: "v2", name, version: exact, description: `${repository} ${version}` }),
    [PLACEHOLDER_TEMPLATE]: "# {{ list .Chart.Description .Values | toJson | sha256sum }}\n",
  };
  const files = new Map(
    Object.entries(texts).map(([path, text]) => [path, createMemoryFile(path, text, { label: name, fetch: [] })]),
  );
  return {
    name,
    version: exact,
    files,
    subcharts: new Map(),
    problems: [],
    placeholderFor: { ...problem, scope: { unseen: "subchart", name } },
  };
}

export interface Row {
  scenario: string;
  measured: string;
  baseline?: string;
  target?: string;
  /** Undefined where there is no target, or the row was skipped. */
  met?: boolean;
}

export const HEADER = "| Scenario | Measured | Baseline | Target | |\n|---|---|---|---|---|";

export function rowText({ scenario, measured, baseline = "", target = "", met }: Row): string {
  return `| ${[scenario, measured, baseline, target, met === undefined ? "" : met ? "met" : "**missed**"].join(" | ")} |`;
}

export const count = (value: number) => Math.round(value).toLocaleString("en");
export const time = (ms: number) => (ms < 1000 ? `${Math.round(ms)} ms` : `${(ms / 1000).toFixed(1)} s`);
export const times = (ratio: number) => `${ratio.toFixed(ratio < 3 ? 2 : 1)}×`;

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

/** Measures one run after another, and keeps the one of median time. */
export async function medianRun<Run extends { ms: number }>(runs: number, measure: (index: number) => Promise<Run>) {
  const all: Run[] = [];
  for (let index = 0; index < runs; index += 1) all.push(await measure(index));
  return all.sort((a, b) => a.ms - b.ms)[Math.floor(runs / 2)];
}

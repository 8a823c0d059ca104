import type { Settings } from "../config/settings.ts";
import { helmProgram, KUSTOMIZE } from "../render/programs.ts";
import { renderTools } from "../render/tools.ts";

export async function fetchPrograms(settings: Settings): Promise<void> {
  const { programs } = renderTools(settings, (message) => process.stderr.write(`${message}\n`));
  for (const spec of [helmProgram(4), helmProgram(3), KUSTOMIZE]) {
    const { title, version, path } = await programs.find(spec);
    process.stdout.write(`${title} ${version}: ${path}\n`);
  }
}

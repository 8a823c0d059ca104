import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import { BaseSequencer, type TestSpecification } from "vitest/node";

/** With no earlier run to go by, vitest starts with the largest files, and the slowest here are a few lines long. */
class ServersFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]): Promise<TestSpecification[]> {
    const rank = ({ moduleId }: TestSpecification): number =>
      [/e2e\/git/, /test\/(e2e|faults)\//, /./].findIndex((pattern) => pattern.test(moduleId));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/browser/**", "test/install/**"],
    globalSetup: "test/support/fetch-programs.ts",
    // Generous, because real programs and servers share a few cores. No test judges speed.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    setupFiles: "test/support/seed.ts",
    // The source has no module-level state, so files can share what is already loaded.
    isolate: false,
    // One more than the cores, since many tests wait for a server.
    maxWorkers: availableParallelism() + 1,
    sequence: { sequencer: ServersFirst },
  },
});

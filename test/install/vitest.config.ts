import { defineConfig } from "vitest/config";

// Apart from the other tests, because these need the npm registry and conda-forge on every run.
export default defineConfig({
  test: { include: ["test/install/*.test.ts"], testTimeout: 600_000, hookTimeout: 600_000 },
});

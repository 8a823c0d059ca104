import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: "test/support/fetch-programs.ts",
    // Generous, because real programs and servers share a few cores. No test judges speed.
    testTimeout: 180_000,
    hookTimeout: 180_000,
    setupFiles: "test/support/seed.ts",
    maxWorkers: "100%",
  },
});

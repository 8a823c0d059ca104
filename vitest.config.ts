import { defineConfig } from "vitest/config";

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
    maxWorkers: "100%",
  },
});

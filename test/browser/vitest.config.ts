import { defineConfig } from "vitest/config";

// Apart from the other tests, because these need Chromium.
export default defineConfig({
  test: { include: ["test/browser/*.test.ts"], testTimeout: 180_000, hookTimeout: 180_000 },
});

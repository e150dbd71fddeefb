import { defineConfig } from "vitest/config";

// Drives the built page in Chromium, so `npm run build` comes first.
export default defineConfig({
  test: {
    include: ["test/web/*.browser.ts"],
    globalSetup: "test/harness/files.ts",
    testTimeout: 180_000,
    hookTimeout: 120_000,
  },
});

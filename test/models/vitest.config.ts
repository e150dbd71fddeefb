import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/models/published.ts"],
    globalSetup: "test/harness/files.ts",
    testTimeout: 900_000,
    hookTimeout: 900_000,
  },
});

import { defineConfig } from "vitest/config";

// These need a Vulkan driver, and the older runtimes of test/python/old-requirements.txt.
export default defineConfig({
  test: {
    include: ["test/devices/*.device.ts"],
    isolate: false,
    maxWorkers: 1,
    globalSetup: ["test/harness/files.ts", "scripts/runtimes.mjs"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
  },
});

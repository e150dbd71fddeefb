import { defineConfig } from "vitest/config";

// Tests named *.runtime.test.ts start other processes: the real runtimes, or the built command.
// Those of one worker share a Python process.
const runtime = "test/**/*.runtime.test.ts";

export default defineConfig({
  test: {
    isolate: false,
    maxWorkers: 2,
    globalSetup: ["test/harness/files.ts", "scripts/runtimes.mjs"],
    projects: [
      {
        extends: true,
        test: { name: "fast", include: ["test/**/*.test.ts"], exclude: [runtime], testTimeout: 60_000 },
      },
      { extends: true, test: { name: "runtime", include: [runtime], testTimeout: 300_000, hookTimeout: 300_000 } },
    ],
  },
});

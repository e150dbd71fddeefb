import { defineConfig } from "vite";

export default defineConfig({
  base: "./",
  worker: {
    format: "es",
    // The worker's assets are the runtimes, which the library loads from the same place.
    rolldownOptions: { output: { assetFileNames: "runtimes/[name][extname]" } },
  },
  build: { outDir: "../dist/web", emptyOutDir: true, assetsInlineLimit: 0, modulePreload: { polyfill: false } },
});

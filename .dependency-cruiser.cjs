/** Each layer may import only itself and the layers after it. */
const layers = ["cli", "tasks", "engines", "formats", "passes", "interpreter", "ops", "graph"];

module.exports = {
  forbidden: [
    ...layers.slice(1).map((layer, index) => ({
      name: `${layer}-imports-down`,
      severity: "error",
      from: { path: `^src/${layer}/` },
      to: { path: `^src/(${layers.slice(0, index + 1).join("|")})/` },
    })),
    {
      name: "formats-stand-alone",
      severity: "error",
      from: { path: "^src/formats/(onnx|tensorflow|keras|tflite)/" },
      to: { path: "^src/formats/[^/]+/", pathNot: "^src/formats/(($1|reading)/|tensorflow/embedded.ts)" },
    },
    {
      name: "reading-knows-no-format",
      severity: "error",
      from: { path: "^src/formats/reading/" },
      to: { path: "^src/formats/[^/]+/", pathNot: "^src/formats/reading/" },
    },
    {
      name: "circle-builds-on-tflite",
      severity: "error",
      from: { path: "^src/formats/circle/" },
      to: { path: "^src/formats/[^/]+/", pathNot: "^src/formats/(circle|tflite)/" },
    },
    {
      name: "only-the-builder-makes-nodes",
      severity: "error",
      from: { pathNot: "^src/(ops/builder/|graph/graph.ts)" },
      to: { path: "^src/graph/draft.ts" },
    },
    {
      name: "only-node-and-cli-use-node",
      severity: "error",
      from: { path: "^src/", pathNot: "^src/(node|cli)/" },
      to: { dependencyTypes: ["core"] },
    },
    {
      name: "the-compiler-runs-in-a-browser",
      severity: "error",
      from: { path: `^src/(${layers.slice(1).join("|")})/` },
      to: { path: "^src/node/" },
    },
  ],
  options: { doNotFollow: { path: "node_modules" }, tsPreCompilationDeps: true },
};

import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "vitest";
import { onnxTarget } from "../../src/formats/onnx/write/index.js";
import { targetFor } from "../../src/formats/tflite/write/index.js";
import { writeModel } from "../harness/files.js";
import { failures, isRefused, modelOf } from "../ops/replay.js";
import { FAMILIES } from "../ops/suite.js";

const N = +(process.env.N ?? 8);
for (const device of process.env.D.split(","))
  test(device, async () => {
    const out = `/tmp/l/x-${device}`;
    writeFileSync(out, "");
    const options = { device };
    const setting =
      device === "tensorrt"
        ? { format: "onnx", target: onnxTarget, options, dynamic: true, runner: "devices.run_for_tensorrt" }
        : {
            format: "tflite",
            target: await targetFor(options),
            options,
            dynamic: false,
            runner: `devices.run_on_${device}`,
          };
    for (const cases of Object.values(FAMILIES)) {
      const ok = [];
      for (const c of cases.filter(({ name }) => new RegExp(process.env.K ?? "").test(name))) {
        try {
          const p = await writeModel(modelOf([c], setting).model, setting.target, "m", options);
          if (process.env.S) writeFileSync(`/tmp/s/${c.name.replace(/\W+/g, "_")}`, readFileSync(p));
          ok.push(c);
        } catch (e) {
          appendFileSync(
            out,
            `${e.blockers ? "R" : "CRASH"} ${c.name}: ${e.message
              .replace(/\s+/g, " ")
              .replace("The model cannot be converted:", "")
              .replace(/\(\d+ nodes?[^)]*\)/g, "")
              .replaceAll("LiteRT's GPU accelerator", "G")
              .slice(0, e.blockers ? 130 : 300)}\n`,
          );
        }
      }
      for (let i = 0; i < ok.length; i += N)
        for (const p of await failures(ok.slice(i, i + N), setting))
          appendFileSync(out, `F ${p.replace(/\s+/g, " ").slice(0, 520)}\n`);
    }
  }, 900000);

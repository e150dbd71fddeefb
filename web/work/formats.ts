// What the page shows of the formats, as plain data. The worker sends it, so the main thread holds no format's code.
import { formatNamed } from "../../src/formats/registry.js";
import type { Inspection } from "../../src/tasks/inspect.js";

export function describeFormats({ format, targets, devices }: Inspection) {
  // The first single file of another format: ONNX, or TFLite for an ONNX model.
  const suggested = targets.find((target) => target.format !== format && !formatNamed(target.format).folder);
  const blockersOn = (device: string) => devices.find(({ name }) => name === device)?.blockers ?? [];
  return {
    label: formatNamed(format).label,
    targets: targets.map((verdict) => {
      const { label, extensions, folder, output } = formatNamed(verdict.format);
      return {
        ...verdict,
        label,
        options: output.options,
        suffix: folder ? `_${folder.name}` : `.${extensions[0]}`,
        devices: (output.devices ?? []).map(({ name, label }) => ({ name, label, blockers: blockersOn(name) })),
        isSuggested: verdict === suggested,
      };
    }),
  };
}

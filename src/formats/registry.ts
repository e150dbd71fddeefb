/** Every format. Each loads its reader and its writer only when a task needs them. */
import { circle } from "./circle/descriptor.js";
import type { Device, Format, WritableFormat } from "./descriptor.js";
import { keras } from "./keras/descriptor.js";
import { onnx } from "./onnx/descriptor.js";
import { checkpoint, graphDef, savedModel } from "./tensorflow/descriptor.js";
import { tflite } from "./tflite/descriptor.js";

const registered = [onnx, savedModel, graphDef, checkpoint, keras, tflite, circle];

type Registered = (typeof registered)[number];
export type SourceFormat = Registered["name"];
export type TargetFormat = Extract<Registered, WritableFormat>["name"];

export const formats: readonly Format<SourceFormat>[] = registered;

export const writableFormats: readonly WritableFormat<TargetFormat>[] = formats.filter(
  (format): format is WritableFormat<TargetFormat> => format.output !== undefined,
);

/** Every device, with the format that it runs. */
export const devices: readonly (Device & { readonly format: WritableFormat<TargetFormat> })[] = writableFormats.flatMap(
  (format) => format.output.devices?.map((device) => ({ ...device, format })) ?? [],
);

export function formatNamed(name: TargetFormat): WritableFormat<TargetFormat>;
export function formatNamed(name: SourceFormat): Format<SourceFormat>;
export function formatNamed(name: SourceFormat): Format<SourceFormat> {
  const format = formats.find((candidate) => candidate.name === name);
  if (!format) throw new Error(`There is no format ${name}`);
  return format;
}

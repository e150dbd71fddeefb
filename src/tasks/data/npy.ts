/** NumPy's .npy and .npz files. */
import { zipSync } from "fflate";
import { openZip } from "../../formats/zip.js";
import { BYTES, DTYPES, type DType } from "../../graph/dtype.js";
import { UsageError } from "../../graph/errors.js";
import { stridesOf } from "../../graph/shape.js";
import { countOf, Tensor } from "../../graph/tensor.js";
import { positionOf } from "../../ops/strided.js";
import { concatenate } from "../convert.js";

/** NumPy's code for a dtype, such as `f4`. */
const codeOf = (dtype: DType) => `${dtype[0]}${BYTES[dtype]}`;

export function readNpy(bytes: Uint8Array, label: string): Tensor {
  const damaged = () => new UsageError(`${label} is a damaged or cut-off NumPy array`);
  if (bytes.length < 12) throw damaged();
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const start = bytes[6] === 1 ? 10 + view.getUint16(8, true) : 12 + view.getUint32(8, true);
  const header = new TextDecoder().decode(bytes.subarray(10, start));
  const [, order, kind, digits] = /'descr':\s*'([<>|=])(\w)(\d*)/.exec(header) ?? [];
  const sizes = /'shape':\s*\(([^)]*)\)/.exec(header)?.[1];
  if (sizes === undefined) throw damaged();
  if (kind === "O") throw new UsageError(`${label} holds pickled objects: save strings with dtype=str or dtype=bytes`);
  const dtype = kind === "U" || kind === "S" ? "string" : DTYPES.find((each) => codeOf(each) === kind + digits);
  if (!dtype || dtype === "bfloat16") throw new UsageError(`${label} has a dtype that no model takes`);

  const shape = (sizes.match(/\d+/g) ?? []).map(Number);
  const width = Number(digits) * (kind === "U" ? 4 : 1);
  const data = new Uint8Array(bytes.subarray(start));
  if (width === 0 || data.length !== countOf(shape) * width) throw damaged();
  const unit = kind === "U" ? 4 : width;
  if (order === ">") for (let at = 0; at < data.length; at += unit) data.subarray(at, at + unit).reverse();

  const text = (index: number) => {
    const field = data.slice(index * width, (index + 1) * width);
    const points =
      kind === "U" ? Array.from(new Uint32Array(field.buffer), (point) => Math.min(point, 0x10ffff)) : undefined;
    return (points?.map((point) => String.fromCodePoint(point)).join("") ?? new TextDecoder().decode(field)).replace(
      /\0+$/,
      "",
    );
  };
  const stored = dtype === "string" ? Tensor.generate(dtype, shape, text) : Tensor.fromBytes(dtype, shape, data);
  if (!/'fortran_order':\s*True/.test(header)) return stored;
  const strides = stridesOf(shape.toReversed()).reverse();
  const offset = (index: number) => positionOf(index, shape).reduce((sum, at, axis) => sum + at * strides[axis], 0);
  return Tensor.generate(dtype, shape, (index) => stored.data[offset(index)]);
}

export async function readNpz(bytes: Uint8Array, label: string): Promise<Map<string, Tensor>> {
  const archive = await openZip(bytes, label);
  // A `/` in an array's name makes a folder.
  const paths = archive.list();
  for (const path of paths) paths.push(...archive.list(path).map((name) => `${path}/${name}`));
  const arrays = paths.filter((path) => path.endsWith(".npy"));
  return new Map(arrays.map((path) => [path.slice(0, -4), readNpy(archive.read(path), `${label}: ${path}`)]));
}

function writeNpy(tensor: Tensor): Uint8Array {
  const { dtype, shape } = tensor;
  if (dtype === "bfloat16") return writeNpy(Tensor.wrap("float32", shape, tensor.data));
  const [code, data] = dtype === "string" ? codePoints([...tensor.data].map(String)) : [codeOf(dtype), tensor.bytes()];
  const fields = `{'descr': '<${code}', 'fortran_order': False, 'shape': (${shape.map((size) => `${size},`).join("")})}`;
  // The data starts at a multiple of 64 bytes.
  const header = `${fields.padEnd(Math.ceil((fields.length + 11) / 64) * 64 - 11)}\n`;
  const prefix = `\x93NUMPY\x01\0${String.fromCharCode(header.length & 255, header.length >> 8)}${header}`;
  return concatenate([Uint8Array.from(prefix, (character) => character.charCodeAt(0)), data]);
}

function codePoints(strings: readonly string[]): [string, Uint8Array] {
  const rows = strings.map((text) => Array.from(text, (character) => character.codePointAt(0) ?? 0));
  const width = rows.reduce((widest, row) => Math.max(widest, row.length), 1);
  const points = new Uint32Array(rows.length * width);
  for (const [index, row] of rows.entries()) points.set(row, index * width);
  return [`U${width}`, new Uint8Array(points.buffer)];
}

export function writeNpz(tensors: ReadonlyMap<string, Tensor>): Uint8Array {
  const files = Object.fromEntries([...tensors].map(([name, tensor]) => [`${name}.npy`, writeNpy(tensor)]));
  return zipSync(files, { level: 0, mtime: "1980-01-02" });
}

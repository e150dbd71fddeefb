/** The tables that a TFLite or Circle file is made of. Slots on which the two formats differ are not written. */
import {
  bool,
  bytes,
  enumeration,
  float32,
  int8,
  int32,
  int64,
  optional,
  string,
  table,
  uint8,
  uint16,
  uint32,
  union,
  unused,
  vector,
  withDefault,
} from "../flatbuffer/fields.js";
import { tensorType } from "./options.js";

const indices = vector(int32);

export const quantization = table({
  min: vector(float32),
  max: vector(float32),
  scale: vector(float32),
  zeroPoint: vector(int64),
  detailsType: uint8,
  details: unused,
  quantizedDimension: int32,
});

/** The members of the two unions in `dimensionMetadata`, from type 1 on. */
export const sparseIndexVectors = [int32, uint16, uint8].map((element) => table({ values: vector(element) }));

export const dimensionMetadata = table({
  format: enumeration("DENSE", "SPARSE_CSR"),
  denseSize: int32,
  arraySegmentsType: uint8,
  arraySegments: union,
  arrayIndicesType: uint8,
  arrayIndices: union,
});

export const sparsity = table({ traversalOrder: indices, blockMap: indices, dimMetadata: vector(dimensionMetadata) });

export const tensor = table({
  shape: indices,
  type: tensorType,
  buffer: uint32,
  name: string,
  quantization: optional(quantization),
  isVariable: bool,
  sparsity: optional(sparsity),
  /** `shape`, with -1 for each dynamic dimension. Empty where the shape is static. */
  shapeSignature: indices,
  hasRank: bool,
  variantTensors: unused,
  /** Not 0 where the data is in another file (TFLite) or is compressed (Circle). */
  externalBuffer: uint8,
});

export const operator = table({
  opcodeIndex: uint32,
  /** -1 stands for an optional input that is left out. */
  inputs: indices,
  outputs: indices,
  builtinOptionsType: uint8,
  builtinOptions: union,
  customOptions: bytes,
  customOptionsFormat: unused,
  mutatingVariableInputs: unused,
  intermediates: indices,
  largeCustomOptionsOffset: unused,
  largeCustomOptionsSize: unused,
  builtinOptions2Type: uint8,
  builtinOptions2: union,
});

export const subGraph = table({
  tensors: vector(tensor),
  inputs: indices,
  outputs: indices,
  operators: vector(operator),
  name: string,
});

export const operatorCode = table({
  deprecatedBuiltinCode: int8,
  customCode: string,
  version: withDefault(int32, 1),
  builtinCode: int32,
});

/** Past 2 GB, a buffer has an `offset` from the file's start and a `size` in place of `data`. */
export const buffer = table({ data: bytes, offset: int64, size: int64 });

export const tensorMap = table({ name: string, tensorIndex: uint32 });

export const signatureDef = table({
  inputs: vector(tensorMap),
  outputs: vector(tensorMap),
  signatureKey: string,
  deprecatedTag: unused,
  subgraphIndex: uint32,
});

export const metadata = table({ name: string, buffer: uint32 });

/** The metadata that is about how one file was made or is to be run, and is untrue of any other. */
export const ABOUT_THE_FILE =
  /^(min_runtime_version|CONVERSION_METADATA|keep_stablehlo_constant|model_control_dependencies|reduced_precision_support|OfflineMemoryAllocation|ONE_\w+|vela_version)$/;

export const model = table({
  version: uint32,
  operatorCodes: vector(operatorCode),
  subgraphs: vector(subGraph),
  description: string,
  buffers: vector(buffer),
  metadataBuffer: unused,
  metadata: vector(metadata),
  signatureDefs: vector(signatureDef),
});

/** The weights and bias of an integer layer. */
import { Tensor } from "../../../../graph/tensor.js";
import type { Grid } from "../../../../passes/quantization/grid.js";
import type { Operator, OperatorTensor, Quantization } from "../../operators/graph.js";
import { constantTensor } from "../../operators/list.js";
import type { IntegerKernels } from "./kernels.js";

/** Kernels multiply a sum by input scale · weight scale / result scale, which has to lie within these. */
const MULTIPLIERS = { least: 2 ** -32, most: 256 };
/** The largest bias of each type. An NPU has 40 bits for that of 16-bit kernels. */
const LARGEST_BIAS = { int32: 2 ** 31 - 1, int64: 2 ** 39 - 1 };

function suitsKernel(
  layer: Operator,
  { type }: OperatorTensor,
  scaling: Quantization,
  input: Grid,
  kernels: IntegerKernels,
) {
  const { scale, zeroPoint, quantizedDimension } = scaling;
  if (input.dtype === "uint8") return type === "UINT8" && scale.length === 1;
  if (type !== "INT8" || zeroPoint.some((zero) => zero !== 0)) return false;
  if (scale.length === 1) return true;
  return (
    quantizedDimension === (layer.name === "DEPTHWISE_CONV_2D" ? 3 : 0) && !kernels.sharingScale?.includes(layer.name)
  );
}

/** The bias in the scale of the products. Undefined if the layer has no integer kernel with these `weights` and grids. */
export function integerBias(
  layer: Operator,
  weights: OperatorTensor,
  { input, result }: { input: Grid; result: Grid },
  kernels: IntegerKernels,
): OperatorTensor | undefined {
  const { quantization } = weights;
  const floats = layer.inputs.at(-1)?.data?.numbers();
  if (!floats || !weights.data || !quantization || !suitsKernel(layer, weights, quantization, input, kernels))
    return undefined;
  const scale = quantization.scale.map((own) => Math.fround(own * input.scale));
  if (!scale.every((each) => each / result.scale >= MULTIPLIERS.least && each / result.scale < MULTIPLIERS.most))
    return undefined;
  const dtype = input.dtype === "int16" ? "int64" : "int32";
  const levels = floats.map((bias, channel) => Math.round(bias / scale[channel % scale.length]));
  if (!levels.every((level) => Math.abs(level) <= LARGEST_BIAS[dtype])) return undefined;
  return constantTensor(Tensor.of(dtype, [levels.length], levels), {
    scale,
    zeroPoint: scale.map(() => 0),
    quantizedDimension: 0,
  });
}

/** An int8 constant with its levels and zero points moved up by 128. */
export function unsignedConstant(x: OperatorTensor): OperatorTensor {
  const { data, quantization } = x;
  if (!data || !quantization) return x;
  const levels = Tensor.deferred("uint8", data.shape, () => {
    const { numeric } = data.transient();
    return Tensor.generate("uint8", data.shape, (i) => numeric[i] + 128);
  });
  return constantTensor(levels, { ...quantization, zeroPoint: quantization.zeroPoint.map((zero) => zero + 128) });
}

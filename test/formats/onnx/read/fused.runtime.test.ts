/** Attention, and the fused and quantised ops that ONNX Runtime's tools write. */
import { Tensor } from "../../../../src/graph/tensor.js";
import { ints, replay } from "./text.js";

const tokens = [
  { N: 2, S: 3, P: 2, T: 5 },
  { N: 1, S: 1, P: 6, T: 7 },
];
const rows = (count: number, at: (row: number) => number) => Tensor.generate("int32", [count], at);
const leading = (count: number, length: number) =>
  Tensor.generate("int32", [count, length], (i) => i % length < length - Math.floor(i / length));
const scaling =
  "float s = {0.011}, float t = {0.023}, uint8 z = {121}, int8 zero = {0}, float[4] each = {0.011, 0.017, 0.005, 0.013}, int8[4] zeros = {0, 0, 0, 0}";

replay({
  "Attention with a cache, shared heads and masks": {
    opset: 24,
    inputs: "float[N, S, 16] q, float[N, S, 8] k, float[N, S, 8] v, float[N, 2, P, 4] past, float[S, T] bias",
    sizes: tokens,
    nodes: `
      y0, y1, y2 = Attention <q_num_heads = 4, kv_num_heads = 2, is_causal = 1> (q, k, v, bias, past, past)
      y3 = Attention <q_num_heads = 2, kv_num_heads = 1, scale = 2.0, softcap = 1.5> (q, k, v)`,
  },
  "fused activations, products and normalisations": {
    inputs:
      "float[N, H, 8] x, float[N, H, 8] skip, float[8] w1, float[8] w2, float[8] w3, float[5, 8] w, float[N, 8] m, float[N, 2, H, W] image, float[8, 2, 1, 1] wk",
    nodes: `
      y0 = com.microsoft.BiasGelu(x, w1)
      y1 = com.microsoft.FastGelu(x, w1)
      y2 = com.microsoft.Gelu(x)
      y3 = com.microsoft.QuickGelu(x)
      y4, "", "", y5 = com.microsoft.SkipLayerNormalization(x, skip, w1, w2, w3)
      y6, "", "", y7 = com.microsoft.SkipSimplifiedLayerNormalization <epsilon = 0.01> (x, skip, w1)
      y8 = SimplifiedLayerNormalization <axis = -1> (x, w1)
      y9 = com.microsoft.FusedMatMul <transB = 1, alpha = 0.5> (x, w)
      y10 = com.microsoft.FusedMatMul <transA = 1, transBatchA = 1, transBatchB = 1> (x, skip)
      y11 = com.microsoft.FusedGemm <transB = 1, activation = "LeakyRelu", activation_alpha = 0.2> (m, w)
      y12 = com.microsoft.FusedConv <activation = "Clip", activation_params = [-0.2, 0.4]> (image, wk, w1)`,
  },
  "a fused encoder and decoder layer": {
    inputs: `int32[N, S] ids, int32[N, S] mask, int32[N, T] full, float[2, N, 2, P, 4] past, float[N, 2, P, 4] cache, float[1, 2, S, T] bias,
      float[9, 8] words, float[4, 8] wp, float[2, 8] ws, float[8] w1, float[8] w2, float[8, 24] w, float[24] wb`,
    sizes: tokens,
    feed: ({ N, S, T }, rng) => ({
      ids: rng.integers([N, S], 0, 9, "int32"),
      mask: leading(N, S),
      full: leading(N, T),
    }),
    nodes: `
      x, y0, y1 = com.microsoft.EmbedLayerNormalization(ids, mask, words, wp, ws, w1, w2, mask)
      y2 = com.microsoft.Attention <num_heads = 2> (x, w, wb, y0)
      y3 = com.microsoft.Attention <num_heads = 2, qkv_hidden_sizes = [6, 6, 12], scale = 0.3> (x, w, wb, mask)
      y4, y5 = com.microsoft.Attention <num_heads = 2, unidirectional = 1> (x, w, wb, full, past)
      y6 = com.microsoft.MultiHeadAttention <num_heads = 2> (x, y1, y2, wb, mask)
      y7, y8, y9 = com.microsoft.MultiHeadAttention <num_heads = 2, unidirectional = 1> (x, y1, y2, "", "", bias, cache, cache)
      y10 = com.microsoft.MultiHeadAttention <num_heads = 2> (x, cache, cache)`,
  },
  "grouped queries with rotary positions, for a prompt and then a token": {
    inputs: `float[N, S, 64] q, float[N, S, 32] k, float[N, S, 32] v, float[N, 2, P, 16] keys, float[N, 2, P, 16] values, int32[N] last, int32 total,
      float[12, 8] wc, float[12, 8] ws, int64[N, S] places, int64[1] start`,
    sizes: [
      { N: 2, S: 4, P: 0 },
      { N: 2, S: 1, P: 5 },
      { N: 1, S: 3, P: 2 },
    ],
    feed: ({ N, S, P }, rng) => ({
      last: rows(N, (row) => P + S - 1 - (P ? row : 0)),
      total: ints(P + S, "int32"),
      places: rng.integers([N, S], 0, 12),
      start: ints([P]),
    }),
    nodes: `
      y0, k0, v0 = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, do_rotary = 1> (q, k, v, keys, values, last, total, wc, ws)
      packed = Concat <axis = 2> (q, k, v)
      y1, k1, v1 = com.microsoft.GroupQueryAttention <num_heads = 4, kv_num_heads = 2, local_window_size = 2, softcap = 0.5> (packed, "", "", keys, values, last, total)
      y2 = Shape(k0)
      y3 = com.microsoft.RotaryEmbedding <interleaved = 1> (q, places, wc, ws)
      y4 = com.microsoft.RotaryEmbedding(q, start, wc, ws)`,
  },
  "quantise and dequantise pairs, of 8 and 4 bits": {
    inputs: "float[N, 2, H, W] x, int8[4, 2, 3, 3] w, float[N, 4] m",
    // The text holds two int4 values to a byte: -8, 7, 0, 3, -1, 2, 5, -4, and -2.
    constants: `${scaling}, int4[4, 2] nibbles = {120, 48, 47, 197}, float[2, 2] blocks = {0.1, 0.2, 0.3, 0.4}, int4 low = {14}, float coarse = {0.1}`,
    nodes: `
      q = QuantizeLinear(x, s, z)
      back = DequantizeLinear(q, s, z)
      kernel = DequantizeLinear <axis = 0> (w, each, zeros)
      y0 = Conv(back, kernel)
      matrix = DequantizeLinear <axis = 0, block_size = 2> (nibbles, blocks)
      y1 = Gemm(m, matrix)
      narrow = QuantizeLinear(m, coarse, low)
      y2 = DequantizeLinear(narrow, coarse, low)`,
  },
  "integer products whose sums pass 2^24": {
    inputs: "uint8[N, 1200] x, uint8[1200, 3] b, uint8[N, 80, H, W] image, uint8[4, 40, 3, 3] w",
    constants: "uint8 z = {3}, uint8[3] zs = {1, 2, 3}",
    feed: ({ N, H, W }, rng) => ({
      x: rng.integers([N, 1200], 200, 256, "uint8"),
      b: rng.integers([1200, 3], 200, 256, "uint8"),
      image: rng.integers([N, 80, H, W], 0, 256, "uint8"),
    }),
    nodes: "y0 = MatMulInteger(x, b, z, zs) y1 = ConvInteger <group = 2, pads = [1, 0, 0, 1]> (image, w, z, z)",
  },
  "dynamic quantisation and weights of 4 bits": {
    inputs:
      "float[N, H, 24] x, int8[24, 4] w, float[4] wb, uint8[4, 2, 8] w4, float[4, 2] ws, uint8[4, 1] wz, int8[24, 12] wq, float[12] wqb",
    constants: scaling,
    nodes: `
      q, scale, point = DynamicQuantizeLinear(x)
      y0 = MatMulInteger(q, w, point, zero)
      y1 = com.microsoft.MatMulIntegerToFloat(q, w, scale, each, point, zeros, wb)
      y2 = com.microsoft.DynamicQuantizeMatMul(x, w, s, zero)
      y3 = com.microsoft.MatMulNBits <K = 24, N = 4, bits = 4, block_size = 16> (x, w4, ws)
      y4 = com.microsoft.MatMulNBits <K = 24, N = 4, bits = 4, block_size = 16> (x, w4, ws, wz, "", wb)
      y5 = com.microsoft.QAttention <num_heads = 2> (q, wq, wqb, scale, s, "", point, zero)`,
  },
  "the QLinear ops": {
    integerKernelsOn: "tflite",
    inputs:
      "uint8[N, 2, 3, 3] x, uint8[N, 2, 3, 3] u, uint8[N, 5] m, int8[4, 2, 2, 2] w, int8[5, 4] wm, bool[N, 2, 3, 3] c",
    constants: `${scaling}, int32[4] bias = {900, -400, 0, 77}`,
    feed: ({ N }, rng) =>
      Object.fromEntries(
        [
          ["x", [N, 2, 3, 3]],
          ["u", [N, 2, 3, 3]],
          ["m", [N, 5]],
        ].map(([name, shape]) => [name, rng.integers(shape, 0, 256, "uint8")]),
      ),
    nodes: `
      y0 = QLinearConv <pads = [1, 0, 0, 1]> (x, s, z, w, each, zeros, t, z, bias)
      y1 = QLinearMatMul(m, s, z, wm, each, zeros, t, z)
      y2 = com.microsoft.QGemm <alpha = 0.5> (m, s, z, wm, each, zeros, bias, t, z)
      y3 = com.microsoft.QLinearAdd(x, s, z, u, t, z, t, z)
      y4 = com.microsoft.QLinearMul(x, s, z, u, t, z, t, z)
      y5 = com.microsoft.QLinearSigmoid(x, t, z, s, z)
      y6 = com.microsoft.QLinearLeakyRelu <alpha = 0.3> (x, t, z, s, z)
      y7 = com.microsoft.QLinearGlobalAveragePool <channels_last = 0> (x, t, z, s, z)
      y8 = com.microsoft.QLinearAveragePool <kernel_shape = [2, 2]> (x, t, z, s, z)
      y9 = com.microsoft.QLinearConcat <axis = 1> (t, z, x, s, z, u, t, z)
      y10 = com.microsoft.QLinearSoftmax <axis = 1, opset = 13> (m, t, z, step, z)
      step = Constant <value_float = 0.00390625> ()
      y11 = com.microsoft.QLinearWhere(c, x, s, z, u, t, z, t, z)`,
  },
});

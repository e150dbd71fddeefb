/** What the ONNX project's own tests leave out: dynamic sizes, computed operands, old opsets and corner values. */
import { Tensor } from "../../../../src/graph/tensor.js";
import { ints, replay } from "./text.js";

const image = "float[N, 4, H, W] x";
const each = <T>(items: readonly T[], line: (item: T, index: number) => string) => items.map(line).join("\n");
const product = (first: string[], second: string[]) => first.flatMap((x) => second.map((y) => [x, y]));

replay({
  "slices, pads and splits": {
    inputs: "float[N, H, W] x, int64[1] from, int64[1] to, int64[6] pads",
    constants: `int64[1] axis = {1}, int64[1] back = {-2}, int64[1] low = {-9223372036854775807}, int64[1] far = {-40},
      int64[1] high = {9223372036854775807}, int64[6] crop = {0, -1, 2, 0, 2, -1}, int64[2] box = {5, 6}`,
    feed: ({ N }) => ({ from: ints([N === 2 ? -2 : 30]), to: ints([N - 2]), pads: ints([0, N - 3, 1, 1, 2, 2 - N]) }),
    nodes: `
      y0 = Slice(x, from, to, axis, back)
      y1 = Slice(x, to, from, axis)
      y2 = Slice(x, high, low, axis, back)
      y3 = Slice(x, far, low, axis, back)
      y4 = Pad(x, pads)
      ${each(["constant", "reflect", "edge"], (mode) => `y_${mode} = Pad <mode = "${mode}"> (x, crop)`)}
      y5, y6 = Split <axis = 2, num_outputs = 2> (x)
      y7 = CenterCropPad <axes = [1, 2]> (x, box)`,
  },
  "shapes computed from shapes, and from values": {
    inputs: "float[N, H, W] x, int64[2] target",
    constants:
      "int64[1] rest = {-1}, int64[3] copy = {0, -1, 1}, int64 zero = {0}, int64 one = {1}, int64[2] twice = {2, 1}",
    feed: ({ N }) => ({ target: ints(N === 2 ? [0, -1] : [-1, 3]) }),
    nodes: `
      front = Shape <end = -1> (x)
      shape = Concat <axis = 0> (rest, front)
      y0 = Reshape(x, shape)
      y1 = Reshape(x, copy)
      y2 = Reshape(x, target)
      y3 = Flatten <axis = -1> (x)
      size = Size(x)
      y4 = Range(zero, size, one)
      ones = ConstantOfShape <value = float[1] {1}> (front)
      y5 = Trilu <upper = 0> (x, one)
      y6 = EyeLike <k = -1> (ones)
      y7 = Tile(ones, twice)
      y8 = Expand(one, shape_of_x)
      shape_of_x = Shape(x)`,
  },
  "integer division, remainders, powers and ties": {
    inputs: "int32[N, 8] a, int64[N, 8] b, float[8] halves",
    constants:
      "int32[8] p = {3, -3, 2, -2, 5, -5, 1, -1}, int64[8] q = {3, -3, 2, -2, 5, -5, 1, -1}, int64 three = {3}",
    feed: () => ({ halves: Tensor.of("float32", [8], [-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5, 0.49999997]) }),
    nodes: `
      y0 = Div(a, p)
      y1 = Div(b, q)
      y2 = Mod(a, p)
      y3 = Mod(b, q)
      y4 = Mod <fmod = 1> (b, q)
      y5 = Pow(b, three)
      y6 = Round(halves)
      y7 = Cast <to = 6> (halves)
      y8 = ReduceMean(a)
      y9 = Sign(b)`,
  },
  "pooling with ceil_mode, padding and positions": {
    inputs: image,
    nodes: `
      y0, y1 = MaxPool <kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 1], ceil_mode = 1> (x)
      y2, y3 = MaxPool <kernel_shape = [2, 2], dilations = [2, 1], storage_order = 1> (x)
      y4 = AveragePool <kernel_shape = [3, 3], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1> (x)
      y5 = AveragePool <kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 0, 1], ceil_mode = 1, count_include_pad = 1> (x)
      y6 = MaxPool <kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER"> (x)
      y7 = AveragePool <kernel_shape = [2, 2], auto_pad = "SAME_LOWER"> (x)
      y8 = LpPool <kernel_shape = [2, 3], strides = [2, 2], p = 3, ceil_mode = 1> (x)
      y9 = GlobalLpPool(x)
      pooled, places = MaxPool <kernel_shape = [2, 2], strides = [2, 2]> (x)
      shape = Shape(x)
      y10 = MaxUnpool <kernel_shape = [2, 2], strides = [2, 2]> (pooled, places, shape)`,
  },
  "pooling whose automatic padding is less than none": {
    inputs: `${image}, float[N, 2, 9, 10] fixed`,
    nodes: `
      y0, y1 = MaxPool <kernel_shape = [1, 2], strides = [5, 5], auto_pad = "SAME_UPPER"> (x)
      y2 = AveragePool <kernel_shape = [1, 1], strides = [5, 5], auto_pad = "SAME_LOWER"> (fixed)
      y3 = LpPool <kernel_shape = [2, 1], strides = [5, 5], auto_pad = "SAME_UPPER"> (fixed)`,
  },
  "convolutions and normalisations": {
    inputs: `${image}, float[6, 2, 3, 2] w, float[6] wb, float[4, 3, 3, 2] wt, float[4] ws, float[4] wo, float[N, 4, W] signal, float[4, 1, 4] w1`,
    constants: "float[4] variance = {0.5, 1, 2, 0.1}",
    nodes: `
      y0 = Conv <group = 2, strides = [2, 1], dilations = [1, 2], pads = [2, 0, 1, 1]> (x, w, wb)
      y1 = Conv <group = 2, strides = [2, 2], auto_pad = "SAME_UPPER"> (x, w)
      y2 = ConvTranspose <group = 2, strides = [2, 3], pads = [1, 0, 0, 1], output_padding = [1, 2]> (x, wt, wb)
      y3 = ConvTranspose <strides = [2, 2], auto_pad = "SAME_LOWER"> (x, wt)
      y10 = ConvTranspose <group = 4, strides = [3]> (y4, w1)
      y4 = ConvTranspose <group = 4, strides = [2], pads = [1, 1]> (signal, w1)
      y5 = BatchNormalization(x, ws, wo, wo, variance)
      y6 = InstanceNormalization(signal, ws, wo)
      y7 = GroupNormalization <num_groups = 2> (x, ws, wo)
      y8 = LRN <size = 3, alpha = 0.5> (x)
      y9 = DepthToSpace <blocksize = 2, mode = "CRD"> (x)`,
  },
  "each way to resize": {
    inputs: "float[N, 2, H, W] x, float[4] computed",
    constants:
      "float[4] scales = {1, 1, 1.7, 0.6}, float[4] double = {1, 1, 2, 2}, int64[2] sizes = {3, 11}, float[8] region = {0, 0, 0.1, -0.2, 1, 1, 0.8, 1.1}",
    feed: ({ N }) => ({ computed: Tensor.of("float32", [4], [1, 1, N, 0.75]) }),
    nodes: `
      ${each(
        product(
          ["nearest", "linear", "cubic"],
          ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "half_pixel_symmetric"],
        ),
        ([mode, coordinates], i) => `
          y_scaled${i} = Resize <mode = "${mode}", coordinate_transformation_mode = "${coordinates}"> (x, "", ${i % 2 ? "double" : "scales"})
          y_sized${i} = Resize <mode = "${mode}", coordinate_transformation_mode = "${coordinates}", axes = [2, 3]> (x, "", "", sizes)`,
      )}
      ${each(["floor", "ceil", "round_prefer_ceil"], (mode) => `y_${mode} = Resize <nearest_mode = "${mode}"> (x, "", scales)`)}
      y0 = Resize <mode = "linear"> (x, "", computed)
      y1 = Resize(x, "", computed)
      y2 = Resize <mode = "linear", antialias = 1> (x, "", scales)
      y3 = Resize <mode = "cubic", antialias = 1, exclude_outside = 1> (x, "", scales)
      y4 = Resize <mode = "linear", coordinate_transformation_mode = "tf_crop_and_resize", extrapolation_value = 7.0> (x, region, double)`,
  },
  "sampling between pixels": {
    inputs: `${image}, float[N, 2, 3] theta, float[3, 4] boxes, int64[3] images, float[N, 8, H, W] shifts, float[2, 2, 1, 2] w`,
    constants: "int64[4] size = {2, 4, 3, 6}, int64[1] column = {1}",
    sizes: [
      { N: 2, H: 7, W: 5 },
      { N: 2, H: 4, W: 9 },
    ],
    feed: () => ({
      boxes: Tensor.of("float32", [3, 4], [0, 0, 4, 3, 1.3, 0.4, 9.5, 8.1, 2, 2, 2.2, 2.4]),
      images: ints([1, 0, 1]),
    }),
    nodes: `
      grid = AffineGrid(theta, size)
      ${each(
        product(["nearest", "linear", "cubic"], ["zeros", "border", "reflection"]),
        ([mode, padding], i) =>
          `y_grid${i} = GridSample <mode = "${mode}", padding_mode = "${padding}", align_corners = ${i % 2}> (x, grid)`,
      )}
      y0 = RoiAlign <output_height = 2, output_width = 3> (x, boxes, images)
      y1 = RoiAlign <output_height = 2, output_width = 2, sampling_ratio = 2, spatial_scale = 0.7, coordinate_transformation_mode = "output_half_pixel"> (x, boxes, images)
      y2 = RoiAlign <mode = "max", output_height = 2, output_width = 2> (x, boxes, images)
      numbers = Cast <to = 1> (images)
      numbered = Unsqueeze(numbers, column)
      regions = Concat <axis = 1> (numbered, boxes)
      y3 = MaxRoiPool <pooled_shape = [2, 3]> (x, regions)
      y4 = DeformConv <group = 2, offset_group = 2, pads = [0, 1, 0, 0]> (x, w, shifts)`,
  },
  "indices that count from the end, and results of a size that depends on the values": {
    inputs:
      "float[H, W] x, int64[N, 2] places, int64[H, 2] rows, float[N] updates, float[N, 12, 4] boxes, float[N, 2, 12] scores",
    constants:
      "float zero = {0}, float two = {2}, int64 most = {4}, float overlap = {0.2}, float least = {-0.5}, int64 depth = {4}, float[2] values = {2, 5}",
    feed: ({ N, H }, rng) => ({ places: rng.integers([N, 2], -4, 4), rows: rng.integers([H, 2], -1, 2) }),
    nodes: `
      y0 = Gather <axis = 1> (x, places)
      y1 = GatherND(x, places)
      y2 = GatherElements <axis = 1> (x, rows)
      y3 = ScatterND <reduction = "add"> (x, places, updates)
      y4 = OneHot <axis = 0> (places, depth, values)
      positive = Greater(x, zero)
      y5 = NonZero(positive)
      never = Greater(x, two)
      y6 = NonZero(never)
      y7, y8, y9, y10 = Unique <sorted = 0> (rows)
      y11, y12, y13, y14 = Unique <axis = 0> (rows)
      y15 = NonMaxSuppression(boxes, scores, most, overlap, least)
      y16 = NonMaxSuppression(boxes, scores, most, overlap, two)
      y17 = ArgMin <select_last_index = 1> (rows)`,
  },
  "products, transforms and losses": {
    inputs: "float[N, 3, 3] m, float[3] v, float[N, T, 1] signal, float[8] window, int64[N, 3] labels",
    constants: "int64 step = {3}, int64 length = {6}",
    sizes: [
      { N: 2, T: 16 },
      { N: 1, T: 23 },
    ],
    feed: ({ N }, rng) => ({ labels: rng.integers([N, 3], 0, 3) }),
    nodes: `
      y0 = Einsum <equation = "bij,j,bki->kb"> (m, v, m)
      y1 = Einsum <equation = "...ii->...i"> (m)
      y2 = Det(m)
      y3 = MatMul(v, m)
      y4 = STFT(signal, step, window)
      spectrum = DFT(signal, length)
      y5 = DFT <inverse = 1> (spectrum)
      y6 = DFT <onesided = 1> (signal)
      y7, y8 = SoftmaxCrossEntropyLoss <reduction = "sum", ignore_index = 1> (m, labels, v)
      y9 = NegativeLogLikelihoodLoss(m, labels)`,
  },
  "opset 7": {
    opset: 7,
    inputs: image,
    nodes: `
      y0 = Softmax <axis = 2> (x)
      y1 = Slice <starts = [1, -3], ends = [100, -1], axes = [1, 3]> (x)
      y2 = Pad <pads = [0, 0, 1, 0, 0, 0, 0, 2], value = 1.5> (x)
      y3 = Clip <max = 0.2> (x)
      y4, y5 = Split <axis = 1, split = [1, 3]> (x)
      y6, y7 = TopK <k = 2> (x)
      y8 = Upsample <mode = "linear", scales = [1.0, 1.0, 2.0, 1.5]> (x)
      reduced = ReduceSum <axes = [1]> (x)
      squeezed = Squeeze <axes = [1]> (reduced)
      y9 = Unsqueeze <axes = [0, 4]> (squeezed)
      y10 = Dropout(x)`,
  },
  "Resize in opset 10": {
    opset: 10,
    inputs: image,
    constants: "float[4] scales = {1, 1, 0.6, 1.5}",
    nodes: 'y0 = Resize(x, scales) y1 = Resize <mode = "linear"> (x, scales)',
  },
  "missing values, categories and rows of features": {
    inputs: "float[N, 3] x, int64[N, 2] ids, float[2] row",
    nodes: `
      holes = Log(x)
      y0 = ai.onnx.ml.Imputer <imputed_value_floats = [1.5, 2.5, 3.5], replaced_value_float: float = nan> (holes)
      y1 = ai.onnx.ml.Imputer <imputed_value_int64s = [77], replaced_value_int64 = 2> (ids)
      y2 = ai.onnx.ml.OneHotEncoder <cats_int64s = [2, -3, 0, 1]> (ids)
      y3 = ai.onnx.ml.OneHotEncoder <cats_int64s = [0, 1, -1]> (x)
      y4 = ai.onnx.ml.FeatureVectorizer <inputdimensions = [2, 5, 3]> (x, y0, x)
      y5 = ai.onnx.ml.FeatureVectorizer <inputdimensions = [3]> (row)`,
  },
  "text is split, joined and matched": {
    inputs: "string[N, 2] x",
    targets: ["onnx", "savedmodel"],
    feed: ({ N }) => ({ x: Tensor.of("string", [N, 2], ["", "a,b,,", " c  d\te ", "é", ",", "f"].slice(0, 2 * N)) }),
    nodes: `
      y0, y1 = StringSplit(x)
      y2, y3 = StringSplit <delimiter = ","> (x)
      y4, y5 = StringSplit <delimiter = ",", maxsplit = 1> (x)
      y6 = StringConcat(x, x)
      y7 = RegexFullMatch <pattern = ".,.*"> (x)
      y8 = ai.onnx.ml.OneHotEncoder <cats_strings = ["é", ""]> (x)`,
  },
  "scatters with constant indices": {
    inputs: "float[4, 3] x, float[3, 3] rows, float[2, 3] cells",
    targets: ["tflite", "circle"],
    constants:
      "int64[3, 1] twice = {1, -1, 1}, int64[3, 1] once = {2, 0, -1}, int64[2, 3] places = {0, 3, -2, 1, 2, 0}",
    nodes: `
      y0 = ScatterND(x, once, rows)
      ${each(["add", "mul", "max", "min"], (how) => `y_${how} = ScatterND <reduction = "${how}"> (x, twice, rows)`)}
      y1 = ScatterElements(x, places, cells)`,
  },
  "the ops of ai.onnx.ml that prepare features": {
    inputs: "int64[N, 4] ids, float[N, 2] x",
    nodes: `
      y0 = ai.onnx.ml.LabelEncoder <keys_int64s = [1, -3, 9007199254740993, 4], values_int64s = [7, 8, 9, 10], default_int64 = 5> (ids)
      y1 = ai.onnx.ml.LabelEncoder <keys_int64s = [2, 3], values_floats = [0.5, 1.5]> (ids)
      y2 = ai.onnx.ml.Scaler <offset = [0.5, 1.0], scale = [2.0, 3.0]> (x)
      ${each(["MAX", "L1", "L2"], (norm) => `y_${norm} = ai.onnx.ml.Normalizer <norm = "${norm}"> (x)`)}`,
  },
  "tables of strings": {
    inputs: "int64[N, 4] ids",
    targets: ["onnx", "savedmodel"],
    nodes: `
      y0 = ai.onnx.ml.CategoryMapper <cats_int64s = [1, 2, -4], cats_strings = ["a", "é", "c"]> (ids)
      y1 = ai.onnx.ml.LabelEncoder <keys_strings = ["é", "_Unused"], values_int64s = [3, 4]> (y0)
      y2 = Cast <to = 8> (ids)`,
  },
  "float16 inside": {
    inputs: "float[N, 4, H, W] x, float16[3, 4, 3, 3] w, float16[3] ws",
    // Runtimes round float16 at different places, by up to 2^-10 each time.
    tolerance: 4e-3,
    nodes: `
      half = Cast <to = 10> (x)
      features = Conv <pads = [1, 1, 1, 1]> (half, w, ws)
      moved = Transpose <perm = [0, 2, 3, 1]> (features)
      normal = LayerNormalization(moved, ws)
      shares = Softmax(normal)
      y0 = Cast <to = 1> (shares)
      brief = Cast <to = 16> (x)
      y1 = Cast <to = 1> (brief)`,
  },
  "float16 at the interface": {
    inputs: "float16[N, 4] x, float16[4, 3] w",
    tolerance: 4e-3,
    nodes: "product = MatMul(x, w) y0 = Tanh(product)",
  },
});

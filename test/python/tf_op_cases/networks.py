"""Cases of convolutions, pools, normalisation and simulated quantisation."""

import itertools

import tensorflow as tf

from .arithmetic import op

PADDINGS = ("SAME", "VALID")


def convolutions(t):
    x, volume = t.floats("n", "h", "w", 4), t.floats("n", "t", "h", 5, 2)
    explicit = {"padding": "EXPLICIT", "explicit_paddings": [0, 0, 1, 2, 0, 3, 0, 0]}
    for padding, (down, across) in itertools.product(PADDINGS, ((1, 1), (2, 2), (3, 2))):
        label, window = f"{padding} {down}x{across}", {"strides": [1, down, across, 1], "padding": padding}
        kernel = t.weights(3, 2, 4, 6)
        y = op("Conv2D", x, kernel, **window)
        yield f"Conv2D {label}", y
        yield f"Conv2DBackpropInput {label}", op("Conv2DBackpropInput", tf.shape(x), kernel, y, **window)
        if down == across:
            y = op("DepthwiseConv2dNative", x, kernel, **window)
            yield f"depthwise {label}", [y, op("DepthwiseConv2dNativeBackpropInput", tf.shape(x), kernel, y, **window)]
        kernel, window = t.weights(2, 3, 2, 2, 3), {"strides": [1, down, across, 1, 1], "padding": padding}
        y = op("Conv3D", volume, kernel, **window)
        yield f"Conv3D {label}", [y, op("Conv3DBackpropInputV2", tf.shape(volume), kernel, y, **window)]
    kernel, ones = t.weights(3, 2, 4, 6), [1, 1, 1, 1]
    y = op("Conv2D", x, kernel, strides=[1, 2, 1, 1], **explicit)
    yield "explicit padding", [y, op("Conv2DBackpropInput", tf.shape(x), kernel, y, strides=[1, 2, 1, 1], **explicit)]
    yield "dilated", op("Conv2D", x, kernel, strides=ones, padding="SAME", dilations=[1, 2, 3, 1])
    yield "grouped", op("Conv2D", x, t.weights(3, 3, 2, 6), strides=ones, padding="SAME")
    yield "computed kernel", tf.nn.conv2d(x, t.floats(2, 2, 4, 3), 1, "SAME")
    yield "stride past the kernel", tf.nn.conv2d(x, t.weights(1, 1, 4, 3), 3, "SAME")
    yield "conv1d", tf.nn.conv1d(x[:, 0], t.weights(3, 4, 2), 2, "SAME")
    yield "Conv", op("Conv", x, kernel, strides=[1, 2, 1, 1], padding="SAME")
    size = tf.shape(x)
    for k in 1, 3, 4:
        doubled = [size[0], size[1] * 2, size[2] * 2, 3]
        yield f"doubling by {k}", tf.nn.conv2d_transpose(x, t.weights(k, k, 3, 4), doubled, 2, "SAME")
    y = t.floats("n", 3, 4, 6)
    yield "spatial input sizes", op("Conv2DBackpropInput", [5, 8], kernel, y, strides=[1, 2, 2, 1], padding="SAME")


def dilated(t):
    """TensorFlow writes each of these as SpaceToBatchND, a convolution and BatchToSpaceND."""
    x = t.floats("n", "h", "w", 4)
    for padding in PADDINGS:
        yield f"atrous {padding}", tf.nn.atrous_conv2d(x, t.weights(3, 3, 4, 2), 2, padding)
        yield (
            f"depthwise {padding}",
            tf.nn.depthwise_conv2d(x, t.weights(2, 3, 4, 2), [1] * 4, padding, dilations=[3, 2]),
        )
        yield f"1-D {padding}", tf.nn.convolution(x[:, 0], t.weights(2, 4, 3), padding=padding, dilations=4)

    def with_bias(blocks, *_):
        return tf.nn.bias_add(tf.nn.conv2d(blocks, t.weights(2, 2, 4, 3), 1, "VALID"), t.weights(3))

    yield "with a bias inside", tf.nn.with_space_to_batch(x, [2, 3], "SAME", with_bias, filter_shape=[2, 2])


def pools(t):
    x, volume = t.floats("n", "h", "w", 3), t.floats("n", "t", "h", 5, 2)
    for padding, stride in itertools.product(PADDINGS, (1, 2, 4)):
        label, size, strides = f"{padding} {stride}", [1, 3, 2, 1], [1, stride, stride, 1]
        window = {"ksize": size, "strides": strides, "padding": padding}
        yield f"pools {label}", [op("MaxPool", x, **window), op("AvgPool", x, **window)]
        yield f"MaxPoolV2 {label}", op("MaxPoolV2", x, size, strides, padding=padding)
        yield f"argmax {label}", op("MaxPoolWithArgmax", x, **window, include_batch_in_index=stride == 2)
        sliding = {"strides": strides, "rates": [1, 2, 1, 1], "padding": padding}
        yield f"patches {label}", op("ExtractImagePatches", x, ksizes=size, **sliding)
        yield f"Dilation2D {label}", op("Dilation2D", x, t.weights(3, 2, 3), **sliding)
        window = {"ksize": [1, 2, 3, 2, 1], "strides": [1, stride, 2, 1, 1], "padding": padding}
        yield f"3-D pools {label}", [op("MaxPool3D", volume, **window), op("AvgPool3D", volume, **window)]
    yield "explicit MaxPool", tf.nn.max_pool2d(x, 3, 2, [[0, 0], [1, 2], [0, 1], [0, 0]])
    yield "MaxPool over channels", op("MaxPool", x, ksize=[1, 1, 1, 3], strides=[1, 1, 1, 3], padding="VALID")
    yield "dilated pool", tf.nn.pool(x, [2, 2], "MAX", padding="VALID", dilations=[2, 3])


def normalisation(t):
    x = t.floats("n", "h", 3, 6)
    scale, offset, mean, variance = t.weights(6), t.weights(6), t.weights(6), t.weights(6, low=0.1)
    for name in "FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3":
        yield name, op(name, x, scale, offset, mean, variance, is_training=False)[0]
    yield "batch statistics", op("FusedBatchNormV3", x, scale, offset, [], [], epsilon=0.01)[:3]
    yield (
        "running statistics",
        op("FusedBatchNormV3", x, scale, offset, mean, variance, exponential_avg_factor=0.25)[:3],
    )
    first = tf.transpose(x, [0, 3, 1, 2])
    for training in False, True:
        y = op("FusedBatchNormV3", first, scale, offset, mean, variance, is_training=training, data_format="NCHW")[0]
        yield f"NCHW {training}", y
    yield "LRN", [op("LRN", x), op("LRN", x, depth_radius=1, bias=2.0, alpha=0.3, beta=0.75)]
    yield (
        "FakeQuantWithMinMaxArgs",
        [op("FakeQuantWithMinMaxArgs", x), op("FakeQuantWithMinMaxArgs", x, min=0.2, max=1)],
    )
    yield "FakeQuantWithMinMaxVars", op("FakeQuantWithMinMaxVars", x, -1.1, 0.7, num_bits=4, narrow_range=True)
    yield "per channel", op("FakeQuantWithMinMaxVarsPerChannel", x, -variance, t.weights(6, low=0.5))
    for name in "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV4":
        yield name, [op(name, x, -1.0, 1.5, range_given=True), op(name, x, 0.0, 0.0, num_bits=4, narrow_range=True)]
    unsigned = {"signed_input": False, "round_mode": "HALF_UP", "axis": 3}
    yield "unsigned per channel", op("QuantizeAndDequantizeV2", tf.abs(x), tf.zeros(6), variance, **unsigned)
    yield "QuantizeAndDequantizeV3", op("QuantizeAndDequantizeV3", x, -1.0, 1.5, 5)


def channels_first(t):
    """TensorFlow's CPU kernels lack NCHW, so each case is a pair: the op, and its NHWC equivalent as the oracle."""
    x, volume = t.floats("n", 4, "h", "w"), t.floats("n", 2, "t", "h", 5)

    def pair(name, value, *before, operands=(), **attributes):
        rank = len(value.shape)
        last, first = [0, *range(2, rank), 1], [0, rank - 1, *range(1, rank - 1)]
        lists = {key: [v[i] for i in last] if isinstance(v, list) else v for key, v in attributes.items()}
        sizes = [tf.gather(size, last) for size in before[:1]]
        oracle = op(name, *sizes, *before[1:], tf.transpose(value, last), *operands, **lists)
        data_format = "NCHW" if rank == 4 else "NCDHW"
        return name, (
            op(name, *before, value, *operands, **attributes, data_format=data_format),
            tf.transpose(oracle, first),
        )

    window, deep = {"strides": [1, 1, 2, 2], "padding": "SAME"}, {"strides": [1, 1, 2, 1, 2], "padding": "SAME"}
    yield pair("Conv2D", x, operands=[t.weights(3, 2, 4, 5)], **window)
    yield pair("DepthwiseConv2dNative", x, operands=[t.weights(3, 2, 4, 2)], **window)
    yield pair("Conv3D", volume, operands=[t.weights(2, 3, 2, 2, 3)], **deep)
    yield pair("Conv2DBackpropInput", x, tf.shape(x) * [1, 1, 2, 2], t.weights(3, 3, 4, 4), **window)
    for name in "MaxPool", "AvgPool":
        yield pair(name, x, ksize=[1, 1, 3, 2], **window)
        yield pair(f"{name}3D", volume, ksize=[1, 1, 3, 2, 2], **deep)
    for name in "DepthToSpace", "SpaceToDepth":
        yield pair(name, t.floats("n", 8, 4, 6), block_size=2)

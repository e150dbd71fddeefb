"""One model for each family of layers. Each function takes the Keras module, 2 or 3, and returns (inputs, outputs)."""

import numpy as np
import tensorflow as tf

FIRST = {"data_format": "channels_first"}


def is_keras3(keras):
    return keras.__name__ == "keras"


def dense(keras):
    L = keras.layers
    x, ids = keras.Input((None, 6), name="x"), keras.Input((3,), dtype="int32", name="ids")
    outputs = [
        L.Dense(4, "relu")(x),
        L.Dense(4, use_bias=False)(ids),
        L.Dense(3, activation=L.LeakyReLU(0.1))(x),
        L.Embedding(9, 4)(ids),
        L.Embedding(9, 2)(L.ReLU(8)(x)),
        L.EinsumDense("abc,cde->abde", (None, 2, 3), bias_axes="d", activation="tanh")(x),
        L.EinsumDense("...x,xy->...y", 5, bias_axes="y")(x),
        L.Identity()(x),
        L.Dropout(0.5)(L.GaussianNoise(1)(L.GaussianDropout(0.5)(L.AlphaDropout(0.5)(x)))),
        L.SpatialDropout1D(0.5)(L.ActivityRegularization(0.1)(x)),
    ]
    if is_keras3(keras):
        tied, untied = L.ReversibleEmbedding(9, 6, logit_soft_cap=2.0), L.ReversibleEmbedding(9, 6, tie_weights=False)
        outputs += [layer(layer(ids), reverse=True) for layer in (tied, untied)]
        outputs.append(L.SpectralNormalization(L.Dense(3))(x))
    return [x, ids], outputs


def activations(keras):
    L = keras.layers
    x = keras.Input((3, 6), name="x")
    wide = L.Rescaling(4.0)(x)
    names = "relu softmax elu selu softplus softsign swish gelu tanh sigmoid exponential hard_sigmoid linear mish"
    names += " relu6 leaky_relu log_softmax"
    if is_keras3(keras):
        names += " soft_shrink sparse_plus squareplus celu glu tanh_shrink hard_tanh hard_shrink log_sigmoid"
        names += " sparse_sigmoid hard_silu"
    layers = [L.Activation(name, name=f"{name}_function") for name in names.split()] + [
        L.ReLU(),
        L.ReLU(6),
        L.ReLU(2.5, 0.1, 0.5),
        L.ReLU(negative_slope=0.2),
        L.LeakyReLU(),
        L.ELU(0.7),
        L.PReLU(),
        L.PReLU(shared_axes=[1]),
        L.Softmax(1),
        L.Softmax([1, 2]),
    ]
    if not is_keras3(keras):
        layers.append(L.ThresholdedReLU(0.5))
    return [x], [layer(wide) for layer in layers]


def merging(keras):
    L = keras.layers
    a, b = keras.Input((3, 4), name="a"), keras.Input((3, 4), name="b")
    row, cube = keras.Input((4,), name="row"), keras.Input((2, 4, 5), name="cube")
    outputs = [kind()([a, b, row]) for kind in (L.Add, L.Multiply, L.Average, L.Maximum, L.Minimum)]
    outputs += [
        L.Subtract()([a, b]),
        L.Concatenate()([a, b]),
        L.Concatenate(1)([a, b, a]),
        L.Dot(1)([a, b]),
        L.Dot(-1, normalize=True)([a, b]),
        L.Dot(1)([row, row]),
        L.Dot((1, 2))([row, a]),
        L.Dot((2, 1))([a, row]),
        L.Dot((2, 2))([cube, a]),
    ]
    return [a, b, row, cube], outputs


def spatial_inputs(keras, channels=4):
    shapes = {"line": (9, channels), "image": (7, 8, channels), "volume": (4, 5, 6, channels)}
    return [keras.Input(shape, name=name) for name, shape in shapes.items()]


def reshaping(keras):
    L = keras.layers
    line, image, volume = inputs = spatial_inputs(keras)
    steps = keras.Input((None, 4), name="steps")
    outputs = [
        L.Reshape((-1, 2))(steps),
        L.Reshape((4, 14, 4))(image),
        L.Flatten()(image),
        L.Flatten(**FIRST)(image),
        L.Permute((3, 1, 2))(image),
        L.RepeatVector(3)(L.Flatten()(line)),
        L.ZeroPadding1D((1, 2))(steps),
        L.Cropping1D((1, 0))(steps),
        L.UpSampling1D(3)(steps),
        L.UpSampling2D((2, 3), interpolation="bilinear")(image),
        L.UpSampling2D(2, interpolation="bilinear", **FIRST)(image),
        L.UpSampling2D(2, interpolation="bicubic")(image),
    ]
    for layout in ({}, FIRST):
        outputs += [
            L.ZeroPadding2D(((1, 0), (2, 3)), **layout)(image),
            L.ZeroPadding3D((1, 0, 2), **layout)(volume),
            L.Cropping2D(((1, 0), (2, 1)), **layout)(image),
            L.Cropping3D((1, 0, 1), **layout)(volume),
            L.UpSampling2D((2, 3), **layout)(image),
            L.UpSampling3D((2, 1, 3), **layout)(volume),
        ]
    return [*inputs, steps], outputs


def windows(keras, **layout):
    """Convolutions and pools. `channels_first` shows the same inputs the other way round."""
    L = keras.layers
    line, image, volume = inputs = spatial_inputs(keras)
    if layout:
        line, image, volume = (L.Permute((len(x.shape) - 1, *range(1, len(x.shape) - 1)))(x) for x in inputs)
    by_input = {
        "line": [
            L.Conv1D(3, 4, 2, "same", activation="relu", **layout),
            L.Conv1D(3, 3, padding="causal", dilation_rate=2, **layout),
            L.DepthwiseConv1D(3, depth_multiplier=2, **layout),
            L.SeparableConv1D(3, 2, padding="same", **layout),
            L.Conv1DTranspose(3, 4, 3, "same", **layout),
            L.MaxPooling1D(3, 2, "same", **layout),
            L.AveragePooling1D(4, 3, "same", **layout),
            L.GlobalMaxPooling1D(**layout),
            L.GlobalAveragePooling1D(keepdims=True, **layout),
        ],
        "image": [
            L.Conv2D(3, (2, 3), (2, 1), "same", **layout),
            L.Conv2D(6, 3, dilation_rate=(2, 1), use_bias=False, **layout),
            L.DepthwiseConv2D(3, 2, "same", depth_multiplier=2, activation="tanh", **layout),
            L.SeparableConv2D(5, 3, padding="same", dilation_rate=2, depth_multiplier=2, **layout),
            L.Conv2DTranspose(3, 3, 2, "same", **layout),
            L.Conv2DTranspose(3, (2, 3), 3, **layout),
            L.Conv2DTranspose(3, 3, 2, output_padding=1, **layout),
            L.Conv2DTranspose(3, 3, 2, "same", output_padding=0, **layout),
            L.MaxPooling2D(**layout),
            L.AveragePooling2D(3, 2, "same", **layout),
            L.GlobalMaxPooling2D(keepdims=True, **layout),
            L.GlobalAveragePooling2D(**layout),
        ],
        "volume": [
            L.Conv3D(2, (1, 2, 3), (1, 2, 1), "same", **layout),
            L.Conv3DTranspose(2, 2, (1, 2, 2), **layout),
            L.MaxPooling3D(2, padding="same", **layout),
            L.AveragePooling3D((1, 2, 3), **layout),
            L.GlobalMaxPooling3D(**layout),
            L.GlobalAveragePooling3D(**layout),
        ],
    }
    if is_keras3(keras):
        by_input["line"] += [L.AdaptiveAveragePooling1D(4, **layout), L.AdaptiveMaxPooling1D(3, **layout)]
        by_input["image"] += [L.AdaptiveAveragePooling2D((3, 2), **layout), L.AdaptiveMaxPooling2D((2, 3), **layout)]
        by_input["volume"] += [L.AdaptiveAveragePooling3D(2, **layout), L.AdaptiveMaxPooling3D(2, **layout)]
    else:
        by_input["line"].append(L.LocallyConnected1D(3, 3, 2, activation="tanh", **layout))
        by_input["image"].append(L.LocallyConnected2D(2, (3, 2), (2, 3), **layout))
    outputs = [layer(x) for x, layers in zip((line, image, volume), by_input.values(), strict=True) for layer in layers]
    if not layout:
        outputs += [L.Conv2D(6, 3, groups=2)(image), L.Conv2D(7, 2, groups=7, **FIRST)(image)]
    return inputs, outputs


def channels_first(keras):
    inputs, outputs = windows(keras, **FIRST)
    return inputs, [*outputs, keras.layers.ConvLSTM2D(2, 2, return_sequences=True, **FIRST)(inputs[2])]


def any_image_size(keras):
    L = keras.layers
    x = keras.Input((None, None, 3), name="image")
    small = L.MaxPooling2D(3, 2, "same")(L.Conv2D(4, 3, 2, "same")(x))
    layers = [L.Conv2DTranspose(2, 3, 2, "same"), L.UpSampling2D(), L.UpSampling2D(interpolation="bilinear")]
    layers += [L.AveragePooling2D(2, padding="same"), L.GlobalAveragePooling2D(), L.GroupNormalization(2)]
    return [x], [layer(small) for layer in layers] + [L.Resizing(4, 5)(x)]


def normalization(keras):
    L = keras.layers
    x = keras.Input((4, 3, 6), name="x")
    layers = [
        L.BatchNormalization(),
        L.BatchNormalization(1, center=False, epsilon=0.1),
        L.BatchNormalization(scale=False, renorm=True),
        L.LayerNormalization(),
        L.LayerNormalization([1, 3], center=False),
        L.LayerNormalization([2, 3], scale=False),
        L.GroupNormalization(3),
        L.GroupNormalization(2, axis=1, center=False),
        L.GroupNormalization(-1),
        L.UnitNormalization(),
        L.UnitNormalization([1, 2]),
    ]
    if is_keras3(keras):
        layers += [L.RMSNormalization(), L.LayerNormalization(rms_scaling=True)]
        return [x], [layer(x) for layer in layers]
    layers.append(L.BatchNormalization([1, 3]))
    return [x], [layer(x) for layer in layers] + [L.BatchNormalization()(x, training=True)]


def attention(keras):
    L = keras.layers
    query, value = keras.Input((None, 6), name="query"), keras.Input((5, 6), name="value")
    key, grid = keras.Input((5, 6), name="key"), keras.Input((2, 3, 4), name="grid")
    allowed = keras.Input((5, 5), dtype="bool", name="allowed")
    outputs = [
        L.Attention()([query, value]),
        *L.Attention(use_scale=True)([query, value, key], return_attention_scores=True),
        L.Attention(use_scale=True, score_mode="concat")([query, query], use_causal_mask=True),
        L.AdditiveAttention()([query, value, key]),
        L.MultiHeadAttention(2, 3)(query, query, use_causal_mask=True),
        *L.MultiHeadAttention(2, 3, 4, output_shape=(2, 2))(query, value, key, return_attention_scores=True),
        L.MultiHeadAttention(3, 2, use_bias=False)(value, key, attention_mask=allowed),
        L.MultiHeadAttention(2, 2)(grid, grid),
        *L.MultiHeadAttention(2, 2, attention_axes=(2,))(grid, grid, return_attention_scores=True),
    ]
    if is_keras3(keras):
        outputs += [
            L.GroupQueryAttention(3, 4, 2)(query, value, key),
            L.GroupQueryAttention(3, 2, 1, use_gate=True)(query, query, use_causal_mask=True),
            L.MultiHeadAttention(2, 3, use_gate=True, sliding_window=2)(query, query),
        ]
    return [query, value, key, grid, allowed], outputs


def recurrent(keras):
    L = keras.layers
    x, h, c = keras.Input((None, 3), name="x"), keras.Input((4,), name="h"), keras.Input((4,), name="c")
    every = {"return_sequences": True, "return_state": True}
    outputs = [
        L.LSTM(4, **every)(x, initial_state=[h, c]),
        L.LSTM(4, "relu", "hard_sigmoid", use_bias=False, go_backwards=True, return_sequences=True)(x),
        L.LSTM(4, "swish")(x),
        L.GRU(4, **every)(x, initial_state=h),
        L.GRU(4, reset_after=False, go_backwards=True)(x),
        L.GRU(4, "mish", reset_after=False)(x),
        L.GRU(4, "gelu", return_sequences=True)(x),
        L.SimpleRNN(4, **every)(x),
        L.SimpleRNN(4, None)(x),
        L.RNN(L.GRUCell(4), return_sequences=True)(x),
        L.RNN([L.LSTMCell(3), L.GRUCell(2), L.SimpleRNNCell(4)], go_backwards=True, **every)(x),
        L.Bidirectional(L.LSTM(4, **every))(x, initial_state=[h, c, c, h]),
        L.Bidirectional(L.GRU(2), backward_layer=L.LSTM(3, go_backwards=True))(x),
        L.Bidirectional(L.GRU(2, go_backwards=False, return_sequences=True), None)(x),
        [L.Bidirectional(L.SimpleRNN(2, return_sequences=True), mode)(x) for mode in ("sum", "mul", "ave")],
    ]
    if not is_keras3(keras):
        outputs += [
            L.Bidirectional(L.GRU(2, go_backwards=True, return_sequences=True))(x),
            L.Bidirectional(L.LSTM(2, time_major=True, return_sequences=True))(x),
        ]
    return [x, h, c], outputs


def convolutional_recurrent(keras):
    L = keras.layers
    line, image = keras.Input((None, 6, 2), name="line"), keras.Input((None, 5, 6, 2), name="image")
    volume = keras.Input((2, 3, 4, 3, 2), name="volume")
    sequence, h, c = L.ConvLSTM2D(3, (2, 3), padding="same", return_sequences=True, return_state=True)(image)
    outputs = [
        L.ConvLSTM1D(2, 3, dilation_rate=2, go_backwards=True, return_sequences=True)(line),
        L.ConvLSTM1D(2, 2, padding="same", use_bias=False)(L.Masking()(line)),
        L.ConvLSTM2D(3, 3, padding="same")(sequence, initial_state=[h, c]),
        L.Bidirectional(L.ConvLSTM2D(2, 3, strides=2, return_sequences=True))(image),
        L.ConvLSTM3D(2, 2)(volume),
    ]
    return [line, image, volume], outputs


def time_distributed(keras):
    L = keras.layers
    frames = keras.Input((3, 5, 4, 2), name="frames")
    inner = keras.Sequential([keras.Input((5, 4, 2)), L.Conv2D(2, 3), L.BatchNormalization(), L.Flatten()])
    features = L.TimeDistributed(inner)(frames)
    outputs = [
        L.TimeDistributed(L.Dense(3, "softmax"))(features),
        L.TimeDistributed(L.GRU(2))(L.TimeDistributed(L.Reshape((5, 8)))(frames)),
    ]
    return [frames], outputs


def masks(keras):
    L = keras.layers
    ids, other = keras.Input((6,), dtype="int32", name="ids"), keras.Input((6,), dtype="int32", name="other")
    series, start = keras.Input((6, 4), name="padded"), keras.Input((3,), name="start")
    given = keras.Input((6,), dtype="bool", name="given")

    def embed(x):
        return L.Embedding(9, 4, mask_zero=True)(x)

    def seen(x):
        """Shows both the values and the mask that they carry."""
        return [x, L.GlobalAveragePooling1D()(x)]

    a, b = embed(ids), embed(other)
    nested = keras.Sequential([keras.Input((6, 4)), L.Dense(4), L.LayerNormalization()])
    outputs = [
        L.LSTM(3, return_sequences=True, return_state=True)(a),
        L.GRU(3, return_sequences=True, return_state=True)(a, initial_state=start),
        L.GRU(3)(b, initial_state=start),
        L.GRU(3, go_backwards=True, return_sequences=True)(L.Masking()(series)),
        L.LSTM(3, zero_output_for_mask=True)(a),
        L.GRU(3, "mish", return_sequences=True)(a),
        L.RNN([L.GRUCell(2), L.LSTMCell(3)], return_sequences=True)(a),
        L.Bidirectional(L.LSTM(2, return_sequences=True))(a),
        L.Bidirectional(L.GRU(2))(a),
        L.GRU(2)(series, mask=given),
        L.GlobalAveragePooling1D()(L.Concatenate(1)([a, b])),
        [seen(kind()([a, b])) for kind in (L.Add, L.Multiply, L.Maximum, L.Concatenate)],
        [seen(kind()([a, series])) for kind in (L.Add, L.Multiply, L.Minimum, L.Concatenate)],
        [seen(layer(a)) for layer in (nested, L.Conv1D(2, 1), L.Dropout(0.1), L.TimeDistributed(L.Dense(2)))],
        seen(L.Attention()([a, b])),
        seen(L.AdditiveAttention()([a, a], use_causal_mask=True)),
        seen(L.MultiHeadAttention(2, 2)(embed(ids), embed(other))),
        seen(L.MultiHeadAttention(2, 2, dropout=0.1)(embed(ids), embed(other))),
        L.Softmax()(L.Dense(6)(start), mask=given),
    ]
    x = embed(ids)
    for _ in range(2):
        x = L.LayerNormalization()(L.Add()([x, L.MultiHeadAttention(2, 2)(x, x)]))
    return [ids, other, series, start, given], [*outputs, seen(x)]


def images(keras):
    L = keras.layers
    x = keras.Input((7, 10, 3), name="image")
    adapted = L.Normalization()
    adapted.adapt(np.random.default_rng(0).normal(2, 3, (4, 7, 10, 3)))
    augment = [L.RandomFlip(), L.RandomRotation(0.2), L.RandomZoom(0.2), L.RandomContrast(0.2)]
    augment += [L.RandomTranslation(0.2, 0.2), L.RandomBrightness(0.2), L.SpatialDropout2D(0.5)]
    layers = [
        L.Rescaling(1 / 255, -1),
        L.Rescaling([1.0, 2.0, 3.0]),
        adapted,
        L.Normalization(mean=[1, 2, 3], variance=[4, 0.5, 1], invert=True),
        L.Normalization(None, 2.0, 9.0),
        L.Resizing(4, 13),
        L.Resizing(9, 4, "nearest"),
        L.Resizing(4, 4, crop_to_aspect_ratio=True),
        L.Resizing(5, 4, "lanczos3"),
        L.Resizing(5, 13, "bicubic"),
        L.CenterCrop(4, 5),
        L.CenterCrop(8, 8),
        L.RandomCrop(4, 4),
        keras.Sequential([keras.Input((7, 10, 3)), *augment]),
    ]
    if is_keras3(keras):
        layers += [
            L.Resizing(6, 6, pad_to_aspect_ratio=True, fill_value=0.5),
            L.Resizing(3, 4, antialias=True),
            L.Resizing(4, 5, **FIRST),
            L.RandomGrayscale(),
        ]
    else:
        layers += [L.Resizing(3, 4, "area"), L.RandomHeight(0.2), L.RandomWidth(0.2)]
    return [x], [layer(x) for layer in layers]


def categories(keras):
    L = keras.layers
    one, many = keras.Input((1,), dtype="int64", name="one"), keras.Input((4,), dtype="int64", name="many")
    amount = keras.Input((4,), name="amount")
    keys, bounds = [3, 7, 2**60 + 1, 5], [-0.5, 0.0, 1.0]
    adapted, binned = L.IntegerLookup(mask_token=0), L.Discretization(num_bins=3)
    adapted.adapt(np.array([4, 4, 2, 8]))
    binned.adapt(np.linspace(-1, 1, 50))
    outputs = [
        adapted(many),
        binned(amount),
        L.IntegerLookup(vocabulary=keys, num_oov_indices=3, mask_token=1)(many),
        L.IntegerLookup(vocabulary=[-1, *keys], invert=True)(many),
        L.IntegerLookup(vocabulary=keys, output_mode="one_hot")(one),
        L.IntegerLookup(8, vocabulary=keys, output_mode="multi_hot", pad_to_max_tokens=True, mask_token=0)(many),
        L.IntegerLookup(vocabulary=keys, output_mode="count", num_oov_indices=2)(many),
        L.IntegerLookup(vocabulary=keys, output_mode="tf_idf", idf_weights=[0.5, 1.5, 2.0, 3.0])(many),
        L.Discretization(bounds, output_mode="multi_hot")(amount),
        L.Hashing(5, mask_value=0)(many),
        L.Hashing(5, output_mode="one_hot")(one),
        L.CategoryEncoding(9, "one_hot")(one),
        L.CategoryEncoding(9, "multi_hot")(many),
        L.CategoryEncoding(9, "count")(many, count_weights=amount),
    ]
    if is_keras3(keras):
        outputs.append(L.Pipeline([L.IntegerLookup(vocabulary=keys), L.CategoryEncoding(5, "count")])(many))
    return [one, many, amount], outputs


def crosses(keras):
    L = keras.layers
    a, b = keras.Input((1,), dtype="int64", name="a"), keras.Input((1,), dtype="int64", name="b")
    return [a, b], [L.HashedCrossing(11)([a, b]), L.HashedCrossing(5, output_mode="one_hot")([b, a])]


def words(keras):
    L = keras.layers
    word, index = keras.Input((2,), dtype="string", name="word"), keras.Input((2,), dtype="int64", name="index")
    adapted = L.StringLookup()
    adapted.adapt(["red", "red", "blå"])
    outputs = [
        adapted(word),
        L.StringLookup(vocabulary=["green", "blå"], mask_token="")(word),
        L.StringLookup(vocabulary=["[UNK]", "red", "green"], output_mode="multi_hot")(word),
        L.StringLookup(vocabulary=["red", "green"], invert=True)(index),
    ]
    return [word, index], outputs


def operations(keras):
    x, ids = keras.Input((None, 6), name="x"), keras.Input((3,), dtype="int32", name="ids")
    outputs = [
        2 * x + 1 - x / 3,
        (-abs(x)) ** 2 + np.arange(6, dtype="float32"),
        x // 0.5 + x % 0.7,
        (x > 0) & ~(x >= 1) | (x < -1),
        x[:, -1],
        x[:, 1:, None, ::-2],
        ids * 2 + 1,
        ids / 2,
    ]
    return [x, ids], outputs + (keras_ops(keras.ops, x, ids) if is_keras3(keras) else tensorflow_ops(x, ids))


def keras_ops(ops, x, ids):
    unary = "exp sin cos tanh floor ceil round sign square erf relu relu6 sigmoid silu gelu softplus softmax"
    unary += " log_softmax hard_sigmoid elu selu leaky_relu expm1 zeros_like ones_like stop_gradient"
    positive = ops.abs(x) + 1
    return [
        [getattr(ops, name)(x) for name in unary.split()],
        [op(positive) for op in (ops.log, ops.log1p, ops.log2, ops.sqrt, ops.rsqrt, ops.reciprocal)],
        [op(x, axis=1) for op in (ops.sum, ops.mean, ops.max, ops.min, ops.prod, ops.var, ops.std, ops.logsumexp)],
        [op(x, axis=-1) for op in (ops.argmax, ops.argmin, ops.cumsum, ops.flip, ops.normalize)],
        ops.any(x > 1, axis=-1, keepdims=True),
        ops.where(x > 0, x, 0.5),
        ops.clip(ops.maximum(x, -1), -2, 0.5),
        ops.cast(ids, "float32") * 0.5,
        ids * 0.5,
        x[..., 2],
        ops.reshape(x, (-1, 3)),
        ops.squeeze(ops.expand_dims(x, 1), 1),
        ops.transpose(x, (0, 2, 1)) @ x,
        ops.swapaxes(x, 1, 2),
        ops.moveaxis(x, 0, -1),
        ops.einsum("bti,btj->bij", x, x),
        ops.concatenate([x, x * 2], -1),
        ops.stack([x, x + 1], 1),
        ops.split(x, 2, -1),
        ops.split(x, [1, 4], 2),
        ops.unstack(ids, axis=1),
        ops.tile(x, (1, 2, 1)),
        ops.repeat(x, 2, -1),
        ops.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=2.0),
        ops.pad(x, ((0, 0), (0, 0), (2, 1)), "reflect"),
        ops.take(x, [4, 0], -1),
        ops.one_hot(ids, 9),
        ops.top_k(x, 2),
        ops.image.resize(ops.expand_dims(x, -1), (3, 4)),
    ]


def tensorflow_ops(x, ids):
    unary = [tf.exp, tf.sin, tf.cos, tf.tanh, tf.floor, tf.round, tf.sign, tf.square, tf.math.erf, tf.sigmoid]
    unary += [tf.nn.relu, tf.nn.relu6, tf.nn.silu, tf.nn.gelu, tf.nn.softplus, tf.nn.softmax, tf.nn.log_softmax]
    unary += [tf.nn.elu, tf.nn.leaky_relu, tf.zeros_like, tf.ones_like, tf.stop_gradient, tf.identity]
    reductions = [tf.reduce_sum, tf.reduce_mean, tf.reduce_max, tf.reduce_min, tf.reduce_prod, tf.reduce_logsumexp]
    positive, shape = tf.abs(x) + 1, tf.shape(x)
    return [
        [op(x) for op in unary],
        [op(positive) for op in (tf.math.log, tf.math.log1p, tf.sqrt, tf.math.rsqrt, tf.math.reciprocal)],
        [op(x, 1) for op in (*reductions, tf.math.reduce_variance, tf.math.reduce_std)],
        [op(x, axis=-1) for op in (tf.argmax, tf.argmin, tf.cumsum, tf.math.l2_normalize, tf.norm)],
        tf.reduce_any(x > 1, -1, keepdims=True),
        tf.where(x > 0, x, 0.5),
        tf.clip_by_value(tf.maximum(x, -1), -2, 0.5),
        tf.math.squared_difference(x, 1.0),
        tf.cast(ids, tf.float32) * 0.5,
        tf.reshape(x, (shape[0], shape[1] * 2, 3)),
        x[:, : shape[1] - 1],
        tf.squeeze(tf.expand_dims(x, 1), 1),
        tf.transpose(x, (0, 2, 1)) @ x,
        tf.matmul(x, x, transpose_b=True),
        tf.concat([x, x * 2], -1),
        tf.stack([x, x + 1], 1),
        tf.split(x, 2, -1),
        tf.split(x, [1, -1, 2], 2),
        tf.unstack(ids, axis=1),
        tf.tile(x, (1, 2, 1)),
        tf.repeat(x, 2, -1),
        tf.reverse(x, [1]),
        tf.pad(x, ((0, 0), (1, 2), (0, 1)), constant_values=2.0),
        tf.pad(x, ((0, 0), (0, 0), (2, 1)), "REFLECT"),
        tf.gather(x, [4, 0], axis=-1),
        tf.one_hot(ids, 9),
        tuple(tf.math.top_k(x, 2)),
        tf.image.resize(x[:, :, :, None], (3, 4)),
        tf.nn.depth_to_space(tf.concat([x, x], -1)[:, :, None], 2),
    ]


def masks_and_slices(keras):
    """TensorFlow's functions on the tensors of Keras 2."""
    import tensorflow as tf

    x, ids = keras.Input((None, 6), name="x"), keras.Input((None,), dtype="int32", name="ids")
    present, steps = tf.not_equal(ids, 0), tf.shape(x)[1]
    lengths = tf.math.count_nonzero(ids, 1)
    return [x, ids], [
        tf.slice(x, [0, 1, 2], [-1, 2, -1]),
        tf.strided_slice(x, [0, 0, 5], [0, 3, 0], [1, 1, -2], end_mask=1),
        x[:, : steps - 1, ::2],
        x[present],
        tf.boolean_mask(x, present),
        tf.boolean_mask(x, [True, False, True, True, False, False], axis=2),
        tf.sequence_mask(lengths, steps, tf.float32),
        tf.sequence_mask(lengths),
        tf.gather_nd(x, tf.where(present)),
        tf.linalg.band_part(tf.ones((steps, steps)), -1, 0),
        tf.zeros((steps, 2), tf.int32),
        tf.fill([steps], 2.5),
        tf.size(ids),
        tf.ones_like(ids),
        tf.cumsum(ids, 1),
        tf.math.is_finite(tf.math.log(x)),
        tf.math.is_inf(1 / tf.nn.relu(x)),
        tf.add_n([x, x * x, x]),
        tf.nn.bias_add(x, [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]),
        tuple(tf.nn.moments(x, [1], keepdims=True)),
        tf.ensure_shape(x, [None, None, 6]),
    ]


def text(keras):
    L = keras.layers
    x, tokens = keras.Input((1,), dtype="string", name="prose"), keras.Input((3,), dtype="string", name="tokens")
    corpus = ["the cat sat on the mat", "a Dog, a cat!", "Élan naïve red green", "the dog's red mat", "it is 3.14"]

    def adapted(**settings):
        layer = L.TextVectorization(**settings)
        layer.adapt(corpus)
        return layer

    return [x, tokens], [
        adapted()(x),
        adapted(output_sequence_length=6, max_tokens=8)(x),
        adapted(standardize="lower", ngrams=2)(x),
        adapted(standardize=None, ngrams=(1, 3), output_mode="count")(x),
        adapted(standardize="strip_punctuation", output_mode="multi_hot", max_tokens=30, pad_to_max_tokens=True)(x),
        adapted(output_mode="tf_idf", ngrams=2)(x),
        L.TextVectorization(vocabulary=["cat", "red", "the"])(x),
        L.TextVectorization(vocabulary=["red", "blå"], split=None, output_sequence_length=5)(tokens),
        L.TextVectorization(vocabulary=["red", "red green"], split=None, ngrams=2)(tokens),
    ]


def characters(keras):
    x = keras.Input((), dtype="string", name="prose")
    layer = keras.layers.TextVectorization(split="character", ngrams=2)
    layer.adapt(["the cat <> sat", "Élan 日本語"])
    return [x], [layer(x)]


def nesting(keras):
    """Layers shared within and across models; models called twice; frozen layers, which reorder `.h5` weights."""
    L = keras.layers
    x, y = keras.Input((4,), name="x"), keras.Input((4,), name="y")
    shared = L.Dense(4, "tanh")
    chain = keras.Sequential(
        [keras.Input((4,)), L.Dense(4, trainable=False), L.BatchNormalization(), L.Dense(4), shared]
    )
    a, b = keras.Input((4,)), keras.Input((4,))
    pair = keras.Model([a, b], [L.Dense(4)(L.BatchNormalization()(a)), chain(b)])
    named = keras.Input((4,))
    frozen = keras.Model({"in": named}, {"z": L.Dense(2)(L.BatchNormalization()(named)), "a": L.Dense(3)(named)})
    frozen.trainable = False
    first, second = pair([shared(shared(x)), y])
    results = frozen({"in": pair([second, first])[1]})
    return [x, y], [first, results["z"], results["a"], L.Dense(2)(shared(y))]

"""Cases of image and signal ops."""

import tensorflow as tf
from tensorflow import raw_ops as raw

from .arithmetic import op

CONVENTIONS = [{}, {"align_corners": True}, {"half_pixel_centers": True}]


def resizing(t):
    x, fixed = t.floats("n", "h", "w", 2), t.floats("n", 4, 6, 2)
    sizes = [(x, [5, 17]), (x, tf.shape(x)[1:3] * 2), (x, t.given([11, 3])), (fixed, [1, 9]), (fixed, [7, 4])]
    for name in "ResizeBilinear", "ResizeNearestNeighbor", "ResizeBicubic":
        for convention in CONVENTIONS:
            yield f"{name} {list(convention)}", [op(name, image, size, **convention) for image, size in sizes]
    for convention in CONVENTIONS[:2]:
        yield f"ResizeArea {list(convention)}", [op("ResizeArea", image, size, **convention) for image, size in sizes]
    pixels = t.ints("n", "h", "w", 3, low=0, high=256, dtype="uint8")
    wide, tied = t.floats(1, 26, 14, 1), [[22, 46], [46, 82], [74, 22]]
    yield "nearest on the border of two pixels", [op("ResizeNearestNeighbor", wide, size) for size in tied]
    yield "resize of bytes", [op("ResizeBilinear", pixels, [5, 5]), op("ResizeNearestNeighbor", pixels, [5, 5])]
    for method in "bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "mitchellcubic":
        yield f"antialiased {method}", tf.image.resize(x, [5, 17], method, antialias=True)
    for kernel in "box", "lanczos1":
        moved = op("ScaleAndTranslate", x, [6, 7], [0.7, 1.3], [1.25, -2.1], kernel_type=kernel, antialias=False)
        yield f"ScaleAndTranslate {kernel}", moved


def images(t):
    x, rgb = t.floats(2, "h", "w", 2), t.floats("n", "h", 4, 3, low=0, high=1)
    grey = t.among([0, 0.5, 1], "n", "h", 4, 3)
    yield "AdjustContrastv2", op("AdjustContrastv2", rgb, 1.7)
    yield "RGBToHSV", [op("RGBToHSV", rgb), op("RGBToHSV", grey), op("HSVToRGB", rgb)]
    yield "AdjustHue", [op("AdjustHue", rgb, 0.3), op("AdjustHue", grey, -0.6)]
    yield "AdjustSaturation", [op("AdjustSaturation", rgb, 1.6), op("AdjustSaturation", grey, 0.4)]
    boxes, owners = t.floats("t", 4, low=-0.2, high=1.2), t.ints("t", low=0, high=2)
    for method in "bilinear", "nearest":
        crops = [
            op("CropAndResize", x, boxes, owners, s, method=method, extrapolation_value=3.0) for s in ([3, 4], [1, 2])
        ]
        yield f"CropAndResize {method}", crops
    transforms = [[0.9, 0.31, -1.23, -0.27, 1.1, 2.41, 0.01, 0.002], [1.71, 0, -9.13, 0.1, -1.33, 3.07, 0, 0]]
    for interpolation in "NEAREST", "BILINEAR":
        for mode in "CONSTANT", "NEAREST", "REFLECT", "WRAP":
            options = {"interpolation": interpolation, "fill_mode": mode}
            yield (
                f"projective {interpolation} {mode}",
                op("ImageProjectiveTransformV3", x, transforms, [6, 9], 0.5, **options),
            )
    yield "projective V2", op("ImageProjectiveTransformV2", x, transforms[:1], [6, 9], interpolation="BILINEAR")


def detection(t):
    boxes, scores = t.floats("h", 4, low=0, high=1), t.floats("h", low=0, high=1)
    yield "NonMaxSuppression", op("NonMaxSuppression", boxes, scores, 5, iou_threshold=0.2)
    yield "NonMaxSuppressionV2", op("NonMaxSuppressionV2", boxes, scores - 0.5, 20, 0.1)
    yield "NonMaxSuppressionV3", op("NonMaxSuppressionV3", boxes, scores, 4, 0.2, 0.3)
    for pad in False, True:
        yield f"V4 {pad}", op("NonMaxSuppressionV4", boxes, scores, 12, 0.2, 0.3, pad_to_max_output_size=pad)
        for sigma in 0.0, 0.25:
            yield (
                f"V5 {pad} {sigma}",
                op("NonMaxSuppressionV5", boxes, scores, 12, 0.4, 0.3, sigma, pad_to_max_output_size=pad),
            )
    scores = t.floats("n", "h", 3, low=0, high=1)
    for classes, clip, pad in (1, True, False), (3, False, True):
        boxes = t.floats("n", "h", classes, 4, low=-0.2, high=1.2)
        found = op("CombinedNonMaxSuppression", boxes, scores, 3, 12, 0.2, 0.4, clip_boxes=clip, pad_per_class=pad)
        yield f"CombinedNonMaxSuppression {classes}", found
    logits, lengths = t.floats("t", "n", 3), t.ints("n", low=1, high=6)
    yield "CTCGreedyDecoder", op("CTCGreedyDecoder", logits, lengths)
    yield "CTCGreedyDecoder merging", op("CTCGreedyDecoder", logits, lengths, merge_repeated=True, blank_index=0)


def parts(z):
    return [tf.math.real(z), tf.math.imag(z)]


def spectra(t):
    x, volume = t.floats("n", 6, 8), t.floats("n", 3, 4, 6)
    z = tf.complex(x, t.floats("n", 6, 8, key=1))
    for length in 8, 5, 12:
        yield f"RFFT {length}", parts(tf.signal.rfft(x, [length]))
        yield f"IRFFT {length}", tf.signal.irfft(z, [length])
    yield "long RFFT", [*parts(tf.signal.rfft(x, [1200])), tf.signal.irfft(z, [1030])]
    yield "RFFT of computed length", parts(tf.signal.rfft(t.floats("n", "t")))
    yield "RFFT2D", [*parts(tf.signal.rfft2d(x)), *parts(tf.signal.rfft2d(x, [4, 10]))]
    yield "RFFT3D", parts(tf.signal.rfft3d(volume))
    yield "IRFFT2D", [tf.signal.irfft2d(tf.signal.rfft2d(x) * 2), tf.signal.irfft3d(tf.signal.rfft3d(volume) * 2)]
    for name in "FFT", "IFFT", "FFT2D", "IFFT2D":
        yield name, parts(op(name, z))
    for name in "FFT3D", "IFFT3D":
        yield name, parts(op(name, tf.complex(volume, -volume)))
    sound = tf.reshape(t.floats("n", "t", 16), [tf.shape(x)[0], -1])
    frames = tf.signal.stft(sound, 32, 8)
    yield "stft", [tf.abs(frames), tf.signal.inverse_stft(frames, 32, 8)]
    yield "dct", tf.signal.dct(x, norm="ortho")
    yield (
        "AudioSpectrogram",
        [
            raw.AudioSpectrogram(input=tf.transpose(sound), window_size=20, stride=7, magnitude_squared=squared)
            for squared in (False, True)
        ],
    )


def complex_numbers(t):
    x = t.floats("n", 4, 3)
    z, w = tf.complex(x, t.floats("n", 4, 3, key=1)), tf.complex(t.floats(3), 0.5)
    yield "ComplexAbs", [tf.abs(z), tf.math.angle(z), tf.cast(z, tf.float32)]
    for name in "Add AddV2 Sub Mul RealDiv Div".split():
        yield f"complex {name}", parts(op(name, z, w))
    for name in "Conj Neg Exp Square Reciprocal Log Sqrt ZerosLike Identity".split():
        yield f"complex {name}", parts(op(name, z))
    yield "phase", parts(tf.cast(x, tf.complex64) * tf.exp(1j * tf.cast(x * 2, tf.complex64)))
    yield "complex MatMul", parts(tf.matmul(z, z, adjoint_b=True)) + parts(tf.matmul(z[0], z[0], transpose_a=True))
    moved = {
        "StridedSlice": z[..., ::-1, None][:, -1],
        "Slice": tf.slice(z, [0, 1, 0], [-1, 2, 2]),
        "Reshape": tf.reshape(z, [-1, 6]),
        "ExpandDims": tf.squeeze(tf.expand_dims(z, -1) * w[0], -1),
        "Transpose": tf.transpose(z, [2, 0, 1], conjugate=True) + tf.transpose(z, [2, 0, 1]) * w[1],
        "ConcatV2": tf.concat(tf.split(z, [1, 2], -1)[::-1] + tf.split(z, 3, -1), -1),
        "Pack": tf.stack(tf.unstack(z, axis=-1), -2),
        "Pad": tf.pad(z, [[0, 0], [1, 0], [0, 2]]),
        "GatherV2": tf.gather(z, [2, 0], axis=-1),
        "Tile": tf.reverse(tf.tile(z, [1, 2, 1]), [-1]),
        "Sum": tf.reduce_sum(z, -1) + tf.reduce_mean(z, [-1]) + tf.add_n([z[..., 0], z[..., 1]]),
        "SelectV2": tf.where(x > 0, z, w),
    }
    for name, value in moved.items():
        yield f"complex {name}", parts(value)
    yield "complex Shape", [tf.shape(z), tf.size(z), op("Rank", z)]

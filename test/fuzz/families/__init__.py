"""The families of each source, with their weights. A family's `MOVES` is its table of moves and their weights."""

from . import (
    cells,
    control,
    elementwise,
    onnx_images,
    onnx_indexing,
    onnx_layers,
    onnx_quantized,
    onnx_rare,
    onnx_recurrent,
    products,
    reductions,
    shapes,
    sizes,
    spelled,
    tensorflow_images,
    tensorflow_indexing,
    tensorflow_math,
)

SHARED = {elementwise: 16, spelled: 10, shapes: 12, sizes: 6, reductions: 7, products: 7, control: 9, cells: 3}

FAMILIES = {
    "onnx": SHARED
    | {onnx_images: 20, onnx_indexing: 10, onnx_layers: 6, onnx_quantized: 3, onnx_recurrent: 4, onnx_rare: 2},
    "tensorflow": SHARED | {tensorflow_images: 28, tensorflow_indexing: 20, tensorflow_math: 14},
}

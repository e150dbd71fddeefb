"""Runs a model file as a device would: whole, in the device's own runtime, with nothing to fall back on."""

import bisect
import math
import os
import tempfile
import types
from pathlib import Path

import numpy as np
import runtimes
import tensorrt_parser

# Chromium's software Vulkan driver, which stands in for a GPU.
SWIFTSHADER = Path("/usr/lib/chromium/vk_swiftshader_icd.json")
LARGEST_ARENA = 64 << 20


class Flatbuffer:
    def __init__(self, path):
        from ai_edge_litert import schema_py_generated as schema

        runtimes.describe_flatbuffer(self, schema, path)
        main = schema.ModelT.InitFromPackedBuf(Path(path).read_bytes()).subgraphs[0]
        dtypes = {code: name.lower() for name, code in vars(schema.TensorType).items() if name.isupper()}
        self.input_types, self.output_types = (
            [(dtypes[tensor.type], () if tensor.shape is None else tensor.shape.tolist()) for tensor in tensors]
            for tensors in ([main.tensors[i] for i in ends] for ends in (main.inputs, main.outputs))
        )

    def operands(self, feed):
        """The inputs in order, in the dtypes that the file has for them."""
        return [np.array(feed[name], dtype) for name, (dtype, _) in zip(self.inputs, self.input_types, strict=True)]


def carrier(dtype):
    """The Python wrapper of a buffer takes bytes only as int8."""
    return np.int8 if np.dtype(dtype).itemsize == 1 else np.dtype(dtype).type


class Gpu(Flatbuffer):
    def __init__(self, path):
        if SWIFTSHADER.exists():
            os.environ.setdefault("VK_ICD_FILENAMES", str(SWIFTSHADER))
        from ai_edge_litert.compiled_model import CompiledModel, HardwareAccelerator

        super().__init__(path)
        self.model = CompiledModel.from_file(str(path), hardware_accel=HardwareAccelerator.GPU)
        self.buffers = self.model.create_input_buffers(0), self.model.create_output_buffers(0)

    def run(self, feed, wait=lambda: None):
        inputs, outputs = self.buffers
        for buffer, x in zip(inputs, self.operands(feed), strict=True):
            buffer.write(x.reshape(-1).view(carrier(x.dtype)))
        self.model.run_by_index(0, inputs, outputs)
        wait()
        return {
            name: np.array(buffer.read(math.prod(shape), carrier(dtype))).view(dtype).reshape(shape)
            for name, buffer, (dtype, shape) in zip(self.outputs, outputs, self.output_types, strict=True)
        }


class Micro(Flatbuffer):
    def __init__(self, path, arena=LARGEST_ARENA):
        from tflite_micro import runtime

        super().__init__(path)
        self.model = runtime.Interpreter.from_file(str(path), arena_size=arena)

    def run(self, feed):
        for index, x in enumerate(self.operands(feed)):
            self.model.set_input(x, index)
        self.model.invoke()
        return {name: np.array(self.model.get_output(index)) for index, name in enumerate(self.outputs)}


def run_on_gpu(path, feeds, _check=False):
    return runtimes.run_twice(Gpu(path), feeds)


def run_on_micro(path, feeds, _check=False):
    return runtimes.run_twice(Micro(path), feeds)


def run_for_tensorrt(path, feeds, check=False):
    """TensorRT needs a GPU, so its parser's rules stand in for it, and ONNX Runtime gives the values."""
    if found := tensorrt_parser.breaches(path):
        raise ValueError(f"TensorRT's parser would turn down: {'; '.join(found)}")
    if check:
        runtimes.check_onnx(path)
    # By default ONNX Runtime rounds the floats that meet int8 weights, which the file does not ask for.
    model = runtimes.Onnx(path, {"session.qdq_matmulnbits_accuracy_level": "1"})
    return runtimes.run_twice(model, feeds)


def least_arena(path):
    """The smallest arena, to 64 bytes, in which TFLite Micro loads the file."""
    from tflite_micro import runtime

    def fits(size):
        # With far too little, the runtime may end the process.
        if not (child := os.fork()):
            try:
                runtime.Interpreter.from_file(str(path), arena_size=size)
            except RuntimeError:
                os._exit(1)
            os._exit(0)
        return os.waitpid(child, 0)[1] == 0

    return 64 * bisect.bisect_left(range(LARGEST_ARENA // 64), True, key=lambda units: fits(64 * units))


def left_by_vela(path):
    """The operators that Arm's compiler does not place on an Ethos-U55."""
    from ai_edge_litert import schema_py_generated as schema
    from ethosu.vela import vela

    with tempfile.TemporaryDirectory() as folder:
        if not (child := os.fork()):
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            try:
                vela.main([str(path), "--accelerator-config", "ethos-u55-128", "--output-dir", folder])
            finally:
                os._exit(0)
        os.waitpid(child, 0)
        compiled = types.SimpleNamespace()
        runtimes.describe_flatbuffer(compiled, schema, Path(folder) / f"{Path(path).stem}_vela.tflite")
    return sorted(name for name in compiled.ops if name != "CUSTOM")

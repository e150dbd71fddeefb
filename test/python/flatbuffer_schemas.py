"""What the makers' own schema packages say about TFLite and Circle files."""

import importlib
import inspect
import re
from collections import Counter
from pathlib import Path

import flatbuffers
from ai_edge_litert import schema_py_generated as tflite


def circle(name):
    return importlib.import_module(f"circle_schema.v0_10.circle.{name}")


def module_of(profile, name):
    return tflite if profile == "tflite" else circle(name)


def enumeration(profile, name):
    return {key: value for key, value in vars(getattr(module_of(profile, name), name)).items() if key[0] != "_"}


def table(profile, name):
    """Each field's slot, kind and default, from the functions that add it to a table."""
    fields = {}
    for key, function in vars(module_of(profile, name)).items():
        if key.startswith(f"{name}Add"):
            kind, slot, default = re.search(
                r"Prepend(\w+)Slot\((\d+), .*, (\S+)\)", inspect.getsource(function)
            ).groups()
            field = key.removeprefix(f"{name}Add")
            fields[field[0].lower() + field[1:]] = {"slot": int(slot), "kind": kind, "default": float(default)}
    return fields


def tables(profile, names):
    return {name: table(profile, name) for name in names}


def describe_circle(path):
    """A file as Circle's official schema parses it."""
    data = Path(path).read_bytes()
    model = circle("Model").ModelT.InitFromPackedBuf(data)
    names = {code: name for name, code in enumeration("circle", "BuiltinOperator").items()}

    def graph(g):
        def operator(op):
            constant = [model.buffers[g.tensors[i].buffer].data is not None for i in op.inputs]
            return {"name": names[model.operatorCodes[op.opcodeIndex].builtinCode], "constant": constant}

        return {"tensors": [t.name.decode() for t in g.tensors], "operators": [*map(operator, g.operators or [])]}

    [signature] = model.signatureDefs
    return {
        "identifier": data[4:8].decode(),
        "version": model.version,
        "signature": [
            signature.signatureKey.decode(),
            *(e.name.decode() for e in signature.inputs + signature.outputs),
        ],
        "graphs": [*map(graph, model.subgraphs)],
    }


def run_by_position(path, inputs):
    """Runs LiteRT as an app does that knows no signature and never resizes an input."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=path)
    interpreter.allocate_tensors()
    for detail, x in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], x)
    interpreter.invoke()
    signatures = [detail["shape_signature"].tolist() for detail in interpreter.get_input_details()]
    outputs = [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]
    return {"signatures": signatures, "outputs": outputs}


def undelegated(path):
    """The ops of the main graph whose results XNNPACK leaves to other kernels and takes from them or gives out."""
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=path)
    interpreter.allocate_tensors()
    ops = interpreter._get_ops_details()
    delegates = [op for op in ops if op["op_name"] == "DELEGATE"]
    given = {i for op in delegates for i in op["outputs"]}
    needed = {i for op in delegates for i in op["inputs"]} | {d["index"] for d in interpreter.get_output_details()}
    others = [op for op in ops if op["op_name"] not in ("DELEGATE", "DEQUANTIZE")]
    return [op["op_name"] for op in others if (needed - given) & set(op["outputs"])]


def make_custom(path, builtin, custom):
    """Turns one builtin of a TFLite file into a custom op, and gives how often each operator then occurs."""
    model = tflite.ModelT.InitFromPackedBuf(Path(path).read_bytes())
    builtins = {code: name for name, code in enumeration("tflite", "BuiltinOperator").items()}
    names = [builtins[code.builtinCode] for code in model.operatorCodes]
    index = names.index(builtin)
    code = model.operatorCodes[index]
    code.builtinCode = code.deprecatedBuiltinCode = tflite.BuiltinOperator.CUSTOM
    code.customCode = names[index] = custom
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    Path(path).write_bytes(builder.Output())
    return Counter(names[op.opcodeIndex] for graph in model.subgraphs for op in graph.operators or [])

"""Programs as ONNX models, with ONNX Runtime as their oracle."""

from dataclasses import replace
from functools import lru_cache

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper
from program import Body, Invalid, Program, Step, output_name

from .onnx_departures import departure_of, has_no_terms
from .onnx_nodes import element_type, nodes_of


def run_op(step: Step, operands: list, opset: int) -> list[np.ndarray]:
    # This also tells whether the step is valid.
    results = run_node(step, operands, opset)
    if has_no_terms(step, operands):
        return [np.zeros_like(results[0])]
    departure = departure_of(step, operands[0].dtype.name, opset)
    return departure.specified(run_node, step, operands, opset) if departure else results


def run_node(step: Step, operands: list, opset: int) -> list[np.ndarray]:
    # Under neutral names, so that one session serves every step of this kind.
    names = tuple(None if x is None else f"x{index}" for index, x in enumerate(operands))
    results = tuple(f"y{index}" for index in range(len(step.results)))
    feed = {name: x for name, x in zip(names, operands, strict=True) if name}
    inputs = [helper.make_tensor_value_info(name, element_type(x.dtype), [None] * x.ndim) for name, x in feed.items()]
    outputs = [onnx.ValueInfoProto(name=name) for name in results]
    graph = helper.make_graph(nodes_of(replace(step, operands=names, results=results), opset), "op", inputs, outputs)
    return run(model_of(graph, opset).SerializeToString(), feed)


def model_of(graph: onnx.GraphProto, opset: int) -> onnx.ModelProto:
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


@lru_cache(256)
def session_of(model: bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    return onnxruntime.InferenceSession(model, options)


def run(model: bytes, feed: dict) -> list[np.ndarray]:
    try:
        return session_of(model).run(None, feed)
    except Exception as error:
        raise Invalid("the source's runtime turns it down") from error


def write(program: Program, path: str) -> list | None:
    main = program.main
    inputs = [declare_input(program, name) for name in main.parameters]
    graph = graph_of(program, main, inputs, [output_name(index) for index in range(len(main.results))])
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in program.constants.items())
    model = model_of(graph, program.opset)
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise Invalid("the ONNX checker turns it down") from error
    onnx.save(model, path)
    results = [run(model.SerializeToString(), feed) for feed in program.feeds]
    return None if any(may_depart(program, step) for step in main.walk()) else results


def may_depart(program: Program, step: Step) -> bool:
    return not step.bodies and bool(departure_of(step, program.types[step.operands[0]][0], program.opset))


def declare_input(program: Program, name: str) -> onnx.ValueInfoProto:
    shape = [size if isinstance(size, int) else "n" + "_".join(map(str, size)) for size in program.input_shape(name)]
    return helper.make_tensor_value_info(name, element_type(program.types[name][0]), shape)


def declare(program: Program, value: str, name: str) -> onnx.ValueInfoProto:
    dtype, rank = program.types[value]
    return helper.make_tensor_value_info(name, element_type(dtype), [None] * rank)


def graph_of(program: Program, body: Body, inputs: list, output_names: list[str]) -> onnx.GraphProto:
    nodes = []
    for step in body.steps:
        nodes += [CONTROL_FLOW[step.op](program, step)] if step.bodies else nodes_of(step, program.opset)
    outputs = []
    for value, name in zip(body.results, output_names, strict=True):
        nodes.append(helper.make_node("Identity", [value], [name]))
        outputs.append(declare(program, value, name))
    return helper.make_graph(nodes, "graph", inputs, outputs)


def subgraph_of(program: Program, step: Step, index: int = 0) -> onnx.GraphProto:
    body = step.bodies[index]
    inputs = [declare(program, name, name) for name in body.parameters]
    names = [f"{step.results[0]}_body{index}_{position}" for position in range(len(body.results))]
    return graph_of(program, body, inputs, names)


def branch(program: Program, step: Step) -> onnx.NodeProto:
    then = subgraph_of(program, step, 0)
    otherwise = subgraph_of(program, step, 1)
    return helper.make_node("If", step.operands, step.results, then_branch=then, else_branch=otherwise)


def loop(program: Program, step: Step) -> onnx.NodeProto:
    body = subgraph_of(program, step)
    body.input.insert(1, helper.make_tensor_value_info(f"{step.results[0]}_going", onnx.TensorProto.BOOL, []))
    return helper.make_node("Loop", [name or "" for name in step.operands], step.results, body=body)


def scan(program: Program, step: Step) -> onnx.NodeProto:
    sliced = len(step.operands) - step.attributes["carried"]
    stacked = len(step.results) - step.attributes["carried"]
    direction = int(step.attributes["reverse"])
    return helper.make_node(
        "Scan",
        step.operands,
        step.results,
        body=subgraph_of(program, step),
        num_scan_inputs=sliced,
        scan_input_axes=[step.attributes["axis"]] * sliced,
        scan_input_directions=[direction] * sliced,
        scan_output_directions=[direction] * stacked or None,
    )


CONTROL_FLOW = {"If": branch, "Loop": loop, "Scan": scan}

"""Prints a program, for whoever has to find the cause of a failure."""

from collections.abc import Iterator

from program import Body, Program

LONGEST_CONSTANT = 8


def listing(program: Program) -> str:
    lines = [f"{program.source}, opset {program.opset}" if program.source == "onnx" else program.source]
    for name in program.main.parameters:
        lines.append(f"input {name}: {program.types[name][0]}{list(program.input_shape(name))}")
    return "\n".join([*lines, *body_lines(program, program.main)])


def body_lines(program: Program, body: Body) -> Iterator[str]:
    for step in body.steps:
        operands = [operand_text(program, name) for name in step.operands]
        attributes = [f"{key}={value}" for key, value in step.attributes.items()]
        yield f"{', '.join(step.results)} = {step.op}({', '.join(operands + attributes)})"
        for inner in step.bodies:
            yield f"  body({', '.join(inner.parameters)}):"
            yield from (f"    {line}" for line in body_lines(program, inner))
    yield f"return {', '.join(operand_text(program, name) for name in body.results)}"


def operand_text(program: Program, name: str | None) -> str:
    if name not in program.constants:
        return name or "_"
    array = program.constants[name]
    if array.size > LONGEST_CONSTANT:
        return f"{array.dtype}{list(array.shape)}"
    return str(array.astype(str).tolist()).replace("'", "")

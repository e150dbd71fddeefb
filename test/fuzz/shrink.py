"""Makes a failing program smaller, one edit at a time, for as long as it fails in the same way."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from evaluate import Values
from listing import listing
from program import Body, Program

MOST_ATTEMPTS = 80


def shrink(program: Program, fails: Callable[[Program], bool], values_of: Callable[[Program], list[Values]]) -> Program:
    tried = set()

    def first_that_fails(candidates):
        for candidate in map(Program.pruned, candidates):
            text = listing(candidate)
            is_new = len(candidate.feeds) < len(program.feeds) or text not in tried
            if is_new and len(tried) < MOST_ATTEMPTS and weight(candidate) < weight(program):
                tried.add(text)
                if candidate.main.parameters and fails(candidate):
                    return candidate
        return None

    for edit in (with_one_output, cut_at_a_step, without_a_step, with_one_sample) * 2:
        while smaller := first_that_fails(edit(program, values_of)):
            program = smaller
    return program


def weight(program: Program) -> int:
    return len(list(program.main.walk())) + len(program.main.results) + len(program.feeds)


def with_one_output(program: Program, _) -> Iterator[Program]:
    """The earliest value that is wrong is the nearest to the cause. Some faults need two outputs."""
    outputs = program.main.results
    choices = [(name,) for step in program.main.steps for name in step.results]
    if len(outputs) > 2:
        choices += [outputs[:index] + outputs[index + 1 :] for index in range(len(outputs))]
    for results in choices:
        yield replace(program, main=replace(program.main, results=results))


def with_one_sample(program: Program, _) -> Iterator[Program]:
    """That also fixes every size."""
    if len(program.feeds) > 1:
        yield from (replace(program, feeds=(feed,)) for feed in program.feeds)


def cut_at_a_step(program: Program, values_of) -> Iterator[Program]:
    """A step's results become inputs, with the values that they had."""
    samples = values_of(program)
    main = program.main
    for step in reversed(main.steps):
        if set(step.results) & set(main.results):
            continue
        steps = tuple(other for other in main.steps if other is not step)
        feeds = tuple({name: values[name] for name in main.parameters + step.results} for values in samples)
        yield replace(program, main=Body(main.parameters + step.results, steps, main.results), feeds=feeds)


def without_a_step(program: Program, _) -> Iterator[Program]:
    """Whatever read a step's result reads one of its operands. This reaches into bodies."""
    for step in program.main.walk():
        result = step.results[0]
        for operand in dict.fromkeys(step.operands):
            if operand and operand not in program.constants and program.types[operand] == program.types[result]:
                yield replace(program, main=renamed(program.main, result, operand))


def renamed(body: Body, old: str, new: str) -> Body:
    def swap(names):
        return tuple(new if name == old else name for name in names)

    steps = tuple(
        replace(step, operands=swap(step.operands), bodies=tuple(renamed(inner, old, new) for inner in step.bodies))
        for step in body.steps
    )
    return Body(body.parameters, steps, swap(body.results))

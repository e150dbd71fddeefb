"""The program of a seed."""

from collections import Counter

from builder import Builder
from draws import Draws
from families import FAMILIES, between_roundings, blocks
from program import Invalid, Program

MOST_OUTPUTS = 4
# A runtime's longer fusions need chains that a mix of single moves almost never gives.
BLOCKS_EVERY = 13
BLOCKS_WEIGHT = 400
ROUNDED_EVERY = 17
ROUNDED_WEIGHT = 400


def generate(source: str, seed: int, attempt: int) -> tuple[Program, Counter]:
    """Also gives the reasons for which ops were drawn and left out."""
    draw = Draws(f"{source} {seed} {attempt}")
    families = FAMILIES[source]
    if seed % BLOCKS_EVERY == 0:
        families = families | {blocks: BLOCKS_WEIGHT}
    if seed % ROUNDED_EVERY == 0 and source == "onnx":
        families = families | {between_roundings: ROUNDED_WEIGHT}
    g = Builder(source, draw, draw_moves(families, draw))
    made = g.grow(draw.one_of(1, 2, 3, 3, 4, 5, 6, 8))
    read = set().union(*(step.reads() for step in g.steps))
    outputs = [x for x in made if x.name not in read][-MOST_OUTPUTS:]
    if made and draw.chance(0.2):
        outputs.insert(0, draw.choice(made))
    program = g.program(outputs)
    if not program.main.parameters:
        raise Invalid("no inputs")
    return program, g.left_out


def draw_moves(families: dict, draw: Draws) -> dict:
    """Two families lead in each program. Ops that a pass could fuse then meet more often than in an even mix."""
    leading = [draw.weighted(families) for _ in range(2)]
    moves = {}
    for family, weight in families.items():
        share = weight + sum(families.values()) * leading.count(family)
        total = sum(family.MOVES.values())
        moves |= {move: share * part / total for move, part in family.MOVES.items()}
    return moves

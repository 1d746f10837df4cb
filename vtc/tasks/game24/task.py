"""The Game of 24. An instance's id is its puzzle, such as "4 5 6 10"."""

import ast
import re
from fractions import Fraction
from math import prod

from vtc.errors import InputError
from vtc.tasks.common.function_task import FunctionTask
from vtc.tasks.interface import Prepared, PrepareRequest

TARGET = 24
_EXPRESSION = re.compile(r"[0-9+\-*/() \t]{1,200}")
# Each pair is an operation and its inverse, whose operands can be reordered and regrouped.
_FAMILIES = (((ast.Add, ast.Sub), "+-"), ((ast.Mult, ast.Div), "*/"))


class Game24Task(FunctionTask):
    version = 1

    def prepare(self, request: PrepareRequest) -> Prepared:
        raise InputError("game24 only scores replies, such as those of `vtc fetch game24`.")

    def outcomes(self, instance: str, reply: str) -> list[str]:
        return _judge(instance, reply)[1]

    def failure(self, instance: str, reply: str) -> str:
        return _judge(instance, reply)[0]


def _judge(puzzle: str, reply: str) -> tuple[str, list[str]]:
    """Returns a status and the outcomes. The answer is the last line, up to an equals sign."""
    if not re.fullmatch(r"[0-9]{1,9}( [0-9]{1,9})+", puzzle):
        raise InputError(
            f"{puzzle!r} is no puzzle of game24. Name a puzzle by its numbers, as in '4 5 6 10'."
        )
    line = reply.strip().rpartition("\n")[2].lower().removeprefix("answer:")
    if not _EXPRESSION.fullmatch(expression := line.partition("=")[0].strip()):
        return "no_expression", []
    if sorted(re.findall("[0-9]+", expression)) != sorted(puzzle.split()):
        return "other_numbers", []
    try:
        value, name = _evaluate(ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return "no_expression", []
    return ("ok", [name]) if value == TARGET else ("not_24", [])


def _evaluate(node: ast.expr) -> tuple[Fraction, str]:
    """Returns an expression's exact value, and one spelling for all its orders and groupings."""
    if isinstance(node, ast.Constant):
        return Fraction(str(node.value)), str(node.value)
    for operations, signs in _FAMILIES:
        if isinstance(node, ast.BinOp) and isinstance(node.op, operations):
            parts = [(inverse, *_evaluate(each)) for inverse, each in _operands(node, operations)]
            value = (
                sum((-each if inverse else each for inverse, each, _ in parts), Fraction())
                if signs == "+-"
                else prod(
                    (1 / each if inverse else each for inverse, each, _ in parts), start=Fraction(1)
                )
            )
            ordered = sorted((inverse, name) for inverse, _, name in parts)
            return value, f"({''.join(signs[inverse] + name for inverse, name in ordered)[1:]})"
    raise ValueError("only the four basic operations are allowed")


def _operands(
    node: ast.expr, operations: tuple[type, type], inverse: bool = False
) -> list[tuple[bool, ast.expr]]:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, operations)):
        return [(inverse, node)]
    right = _operands(node.right, operations, inverse != isinstance(node.op, operations[1]))
    if isinstance(node.op, ast.Div) and not _evaluate(node.right)[0]:
        raise ZeroDivisionError  # which regrouping would hide
    return _operands(node.left, operations, inverse) + right

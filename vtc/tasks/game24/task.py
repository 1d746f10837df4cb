"""Scores the Game of 24. An instance's id is its puzzle, such as "4 5 6 10"."""

import ast
import re
from collections.abc import Callable
from fractions import Fraction
from operator import add, mul, sub, truediv

from vtc.errors import InputError
from vtc.tasks.common.function_task import FunctionTask
from vtc.tasks.interface import Prepared, PrepareRequest

TARGET = 24
_EXPRESSION = re.compile(r"[0-9+\-*/() \t]{1,200}")
_OPERATIONS: dict[type, Callable[[Fraction, Fraction], Fraction]]
_OPERATIONS = {ast.Add: add, ast.Sub: sub, ast.Mult: mul, ast.Div: truediv}
# Each pair is an operation and its inverse, whose operands can be reordered and regrouped.
_FAMILIES = (((ast.Add, ast.Sub), "+-"), ((ast.Mult, ast.Div), "*/"))


class Game24Task(FunctionTask):
    """Credits an expression that makes 24, and counts its reorderings as one outcome."""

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
        value = _value(tree := ast.parse(expression, mode="eval").body)
    except (SyntaxError, ValueError, ZeroDivisionError):
        return "no_expression", []
    return ("ok", [_spelling(tree)]) if value == TARGET else ("not_24", [])


def _value(node: ast.expr) -> Fraction:
    if isinstance(node, ast.Constant):
        return Fraction(str(node.value))
    if not (isinstance(node, ast.BinOp) and type(node.op) in _OPERATIONS):
        raise ValueError("only the four basic operations are allowed")
    return _OPERATIONS[type(node.op)](_value(node.left), _value(node.right))


def _spelling(node: ast.expr) -> str:
    """Returns one spelling for all the orders and groupings of an expression."""
    for operations, signs in _FAMILIES:
        if isinstance(node, ast.BinOp) and isinstance(node.op, operations):
            parts = sorted(_operands(node, operations))
            return f"({''.join(signs[inverse] + name for inverse, name in parts)[1:]})"
    return ast.unparse(node)


def _operands(
    node: ast.expr, operations: tuple[type, type], inverse: bool = False
) -> list[tuple[bool, str]]:
    if not (isinstance(node, ast.BinOp) and isinstance(node.op, operations)):
        return [(inverse, _spelling(node))]
    right = _operands(node.right, operations, inverse != isinstance(node.op, operations[1]))
    return _operands(node.left, operations, inverse) + right

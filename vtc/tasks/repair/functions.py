"""Finds the named functions of a source file, with tree-sitter."""

from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

import tree_sitter_go
import tree_sitter_javascript
import tree_sitter_python
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

_GRAMMARS: dict[str, Callable[[], object]] = {
    **dict.fromkeys((".py", ".pyi"), tree_sitter_python.language),
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), tree_sitter_javascript.language),
    **dict.fromkeys((".ts", ".mts", ".cts"), tree_sitter_typescript.language_typescript),
    ".tsx": tree_sitter_typescript.language_tsx,
    ".go": tree_sitter_go.language,
}
# The grammars' node types. No type means one thing in one of them and another elsewhere.
_FUNCTIONS = frozenset(
    {"function_definition", "lambda"}
    | {"function_declaration", "generator_function_declaration", "method_definition"}
    | {"function_expression", "generator_function", "arrow_function"}
    | {"method_declaration", "func_literal"}
)
_SCOPES = frozenset(
    {"class_definition", "class_declaration", "abstract_class_declaration", "class"}
    | {"internal_module", "object", "composite_literal"}
)
# Between a function and what binds it.
_WRAPPERS = frozenset(
    {"parenthesized_expression", "as_expression", "satisfies_expression", "unary_expression"}
    | {"expression_list", "literal_element"}
)
# Each kind of binding, with its fields for the name and for the value.
_BINDINGS = {
    "assignment": ("left", "right"),
    "assignment_expression": ("left", "right"),
    "variable_declarator": ("name", "value"),
    "pair": ("key", "value"),
    "field_definition": ("property", "value"),
    "public_field_definition": ("name", "value"),
    "short_var_declaration": ("left", "right"),
    "assignment_statement": ("left", "right"),
    "var_spec": ("name", "value"),
    "keyed_element": ("key", "value"),
}


class Function(NamedTuple):
    name: str  # after its classes, receiver and enclosing functions
    first: int  # lines count from 1
    last: int


def is_source(path: str) -> bool:
    """Tells whether a file is in a language whose functions can be found."""
    return PurePosixPath(path).suffix.lower() in _GRAMMARS


def named_functions(path: str, source: bytes) -> list[Function] | None:
    """Returns a file's functions, outer ones first, or None if it does not parse."""
    parser = Parser(Language(_GRAMMARS[PurePosixPath(path).suffix.lower()]()))
    root = parser.parse(source + b"\n").root_node  # Go's grammar needs the last line's end
    if root.has_error:
        return None
    found = []
    pending = [(root, "")]
    while pending:
        node, prefix = pending.pop()
        if node.type in _FUNCTIONS or node.type in _SCOPES:
            name, whole = _name(node)
            if name and node.type in _FUNCTIONS:
                found.append(Function(prefix + name, _first_line(whole), whole.end_point[0] + 1))
            prefix += f"{name}." if name else ""
        pending += ((child, prefix) for child in reversed(node.named_children))
    return found


def _name(node: Node) -> tuple[str | None, Node]:
    """Returns a function's or a scope's name, and the node that holds both it and that name."""
    value, position = node, 0
    while value.parent and value.parent.type in _WRAPPERS:
        if value.parent.type == "expression_list":  # Go's `a, b := f, g`
            position = value.parent.named_children.index(value)
        value = value.parent
    holder = value.parent
    if holder and holder.type in _BINDINGS:
        name_field, value_field = _BINDINGS[holder.type]
        names = [name for name in holder.children_by_field_name(name_field) if name.is_named]
        if names and names[0].type == "expression_list":
            names = names[0].named_children
        if value == holder.child_by_field_name(value_field) and position < len(names):
            return _text(names[position]), holder
    if name := node.child_by_field_name("name"):
        return _receiver(node) + _text(name), node
    return ("default" if holder and holder.type == "export_statement" else None), node


def _receiver(node: Node) -> str:
    """Returns the prefix of a Go method's name, such as "Stack." for `(s *Stack[T])`."""
    receiver = node.child_by_field_name("receiver")
    kinds = (each.child_by_field_name("type") for each in receiver.children) if receiver else ()
    return "".join(f"{_text(kind).strip('*()').partition('[')[0]}." for kind in kinds if kind)


def _first_line(node: Node) -> int:
    before = node.prev_named_sibling
    while before and before.type in ("decorator", "comment"):
        node = before if before.type == "decorator" else node
        before = before.prev_named_sibling
    return node.start_point[0] + 1


def _text(node: Node) -> str:
    return "".join((node.text or b"").decode(errors="replace").split()).strip("\"'`")

"""What a function's code says, whatever its place in the file, its layout and the version of Python."""

import ast
import linecache
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

Definition = ast.Lambda | ast.FunctionDef | ast.AsyncFunctionDef


def syntax_of(function: FunctionType) -> str | None:
    """A function's syntax tree. It is None without a source, or if the file was edited since it was loaded."""
    code = function.__code__
    linecache.checkcache(code.co_filename)
    compiled, definitions = _parsed("".join(linecache.getlines(code.co_filename, function.__globals__)))
    if code not in compiled:
        return None
    is_lambda = code.co_name == "<lambda>"
    nodes = [node for node in definitions[code.co_firstlineno] if isinstance(node, ast.Lambda) == is_lambda]
    if is_lambda and len(nodes) > 1:  # the innermost one, since a lambda may return another
        nodes = [node for node in nodes if _runs_in(code, node)][-1:]
    if len(nodes) != 1:
        return None
    node = nodes[0]
    documented = not isinstance(node, ast.Lambda) and ast.get_docstring(node) is not None
    body = node.body[documented:] if isinstance(node.body, list) else node.body
    return repr(_outline([node.args, body]))


def nested_code(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


@lru_cache(maxsize=16)
def _parsed(source: str) -> tuple[set[CodeType], dict[int, list[Definition]]]:
    """A file's code objects, and its definitions by their first line, outer ones before inner ones."""
    definitions: dict[int, list[Definition]] = defaultdict(list)
    try:
        with warnings.catch_warnings(action="ignore"):  # the import has shown them
            tree = ast.parse(source)
            compiled = set(nested_code(compile(tree, "", "exec", dont_inherit=True)))
    except (SyntaxError, ValueError):
        return set(), definitions
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            definitions[min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])].append(
                node
            )
    return compiled, definitions


def _runs_in(code: CodeType, node: Definition) -> bool:
    assert isinstance(node, ast.Lambda)
    body = node.body
    first, last = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    spans = [((p[0], p[2]), (p[1], p[3])) for p in code.co_positions() if None not in p]
    return any(first <= start < end <= last for start, end in spans)


def _outline(node: Any) -> Any:
    """The node without its empty fields, of which each version of Python has more."""
    if isinstance(node, list):
        return [_outline(item) for item in node]
    if not isinstance(node, ast.AST):
        return node
    fields = {name: _outline(value) for name, value in ast.iter_fields(node) if value not in (None, [])}
    return type(node).__name__, fields

"""The rules of a study file's `allowed`, such as "low <= high". docs/scripts.md has their grammar.

Python's parser reads a rule, but Python never runs it: only the forms that are matched here have a meaning.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mbmo.errors import InputError, listing, require
from mbmo.space import Categorical, Parameter, Params

Term = Callable[[Params], Any]  # None stands for whatever depends on an inactive parameter

MAX_LENGTH = 2000  # characters of a rule
ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: math.pow,  # in floats, since 9**9**9 in integers would take for ever
}
EQUALITIES: dict[type, Callable[..., Any]] = {ast.Eq: operator.eq, ast.NotEq: operator.ne}
ORDERS: dict[type, Callable[..., Any]] = {
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs}
BOOLEANS = {"true": True, "false": False}


class Rules:
    """A predicate that holds unless one of the rules is false."""

    def __init__(self, texts: Sequence[str] | str, parameters: Mapping[str, Parameter]) -> None:
        texts = [texts] if isinstance(texts, str) else texts
        legal = isinstance(texts, list) and all(isinstance(text, str) for text in texts)
        require(legal, "allowed", 'a list of rules such as ["low <= high"]', texts)
        self._parameters = parameters
        self._aliases = {f"__parameter_{place}": name for place, name in enumerate(parameters)}
        self._rules = list(map(self._read, texts))

    def __call__(self, params: Params) -> bool:
        return all(rule(params) is not False for rule in self._rules)

    def _read(self, text: str) -> Term:
        require(len(text) <= MAX_LENGTH, "the length of a rule", f"at most {MAX_LENGTH}", len(text))
        aliases = {f"{{{name}}}": f" {alias} " for alias, name in self._aliases.items()}
        # Quoted text is matched too, so that braces within it stay.
        source = re.sub(
            r"""'[^']*'|"[^"]*"|\{[^{}]*\}""", lambda found: aliases.get(found[0], found[0]), text
        )
        try:
            return self._truth(ast.parse(f"({source}\n)", mode="eval").body)
        except (SyntaxError, RecursionError, MemoryError):
            reason = "it is no expression; write == to compare, and braces around a name such as {lambda}"
        except InputError as error:
            reason = re.sub(r"__parameter_\d+", lambda found: self._aliases.get(found[0], ""), str(error))
        raise InputError(f"cannot read the rule {text!r} in allowed: {reason}")

    def _truth(self, node: ast.expr) -> Term:
        match node:
            case ast.BoolOp(op, values):
                return _joined(isinstance(op, ast.Or), list(map(self._truth, values)))
            case ast.UnaryOp(ast.Not(), operand):
                return _applied(operator.not_, self._truth(operand))
            case ast.Compare(left, ops, rights):
                return _joined(False, list(map(self._comparison, [left, *rights], ops, rights)))
        term, choices = self._value(node), self._choices(node)
        if not choices or set(map(type, choices)) != {bool}:
            raise InputError(f"{ast.unparse(node)} is neither a comparison nor a boolean parameter")
        return term

    def _comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Term:
        if isinstance(op, ast.In | ast.NotIn) and isinstance(right, ast.List | ast.Tuple):
            among = _joined(True, [self._comparison(left, ast.Eq(), each) for each in right.elts])
            return among if isinstance(op, ast.In) else _applied(operator.not_, among)
        if type(op) in ORDERS:
            return _applied(ORDERS[type(op)], self._number(left), self._number(right))
        if type(op) not in EQUALITIES:
            raise InputError("compare with ==, !=, <, <=, >, >=, or `in` and a list")
        for one, other in ((left, right), (right, left)):  # a misspelt choice would silently forbid nothing
            if isinstance(other, ast.Constant) and (name := self._name(one)) and isinstance(other.value, str):
                self._parameters[name].check(name, other.value)
        return _applied(EQUALITIES[type(op)], self._value(left), self._value(right))

    def _number(self, node: ast.expr) -> Term:
        values = [node.value] if isinstance(node, ast.Constant) else self._choices(node)
        if not all(isinstance(value, int | float) for value in values):
            raise InputError(f"{ast.unparse(node)} is not always a number, so it only takes ==, != and `in`")
        return self._value(node)

    def _value(self, node: ast.expr) -> Term:
        if name := self._name(node):
            return lambda params: params.get(name)
        match node:
            case ast.Constant(int() | float() | str() as value):
                return lambda _: value
            case ast.Name(word) if word in BOOLEANS:
                return lambda _: BOOLEANS[word]
            case ast.UnaryOp(ast.USub(), operand):
                return _applied(operator.neg, self._number(operand))
            case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
                return _applied(ARITHMETIC[type(op)], self._number(left), self._number(right))
            case ast.Call(ast.Name(function), arguments, []) if function in FUNCTIONS:
                return _applied(FUNCTIONS[function], *map(self._number, arguments))
            case ast.Name() | ast.Attribute() | ast.Set():
                raise InputError(
                    f"{ast.unparse(node)} is none of the parameters, {listing(self._parameters)}; "
                    "text needs quotes, and a name with a dot or a dash needs braces"
                )
        raise InputError(f"a rule cannot hold {ast.unparse(node)}")

    def _name(self, node: ast.expr) -> str | None:
        name = self._aliases.get(node.id, node.id) if isinstance(node, ast.Name) else None
        return name if name in self._parameters else None

    def _choices(self, node: ast.expr) -> Sequence[Any]:
        parameter = self._parameters.get(self._name(node) or "")
        return parameter.choices if isinstance(parameter, Categorical) else ()


def _applied(function: Callable[..., Any], *terms: Term) -> Term:
    def term(params: Params) -> Any:
        values = [each(params) for each in terms]
        return None if None in values else function(*values)

    return term


def _joined(decisive: bool, terms: list[Term]) -> Term:
    """The terms joined by `or` if `decisive` is True, else by `and`, in SQL's three-valued logic for NULL."""

    def term(params: Params) -> bool | None:
        verdict: bool | None = not decisive
        for each in terms:
            value: bool | None = each(params)
            if value is decisive:
                return decisive
            verdict = None if value is None else verdict
        return verdict

    return terms[0] if len(terms) == 1 else term

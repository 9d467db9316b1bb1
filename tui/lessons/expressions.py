"""The arithmetic that lessons use to read a live run. It cannot import, assign or reach the file system."""

import ast
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from simpleeval import EvalWithCompoundTypes

from inferlab.tui.figures import number

_FIELD = re.compile(r"\{([^{}]+?)(?::([<>^+,\d.]*[defg%,]))?\}")
_FUNCTIONS: dict[str, Any] = {
    "abs": abs, "len": len, "max": max, "min": min, "round": round, "sum": sum, "range": range, "int": int,
    "any": any, "all": all, "log": np.log, "exp": np.exp, "sqrt": np.sqrt,
    "argmax": lambda values: int(np.argmax(values)), "argmin": lambda values: int(np.argmin(values)),
}  # fmt: skip


def plain(value: Any) -> Any:
    """Arrays as lists and NumPy numbers as Python's, all the way down."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Mapping):
        return {str(name): plain(item) for name, item in value.items()}
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def check(expression: str) -> None:
    """Raises SyntaxError, or ValueError for an attribute: values are plain data, and have none that a lesson needs."""
    if any(isinstance(node, ast.Attribute) for node in ast.walk(ast.parse(expression.strip(), mode="eval"))):
        raise ValueError("a dot may only appear in a number; write name['part'] or name[0]")


def evaluate(expression: str, values: Mapping[str, Any]) -> Any:
    check(expression)
    with np.errstate(all="ignore"):
        return plain(EvalWithCompoundTypes(functions=dict(_FUNCTIONS), names=dict(values)).eval(expression.strip()))


def fields(template: str) -> list[str]:
    return [found[1] for found in _FIELD.finditer(template)]


def fill(template: str, values: Mapping[str, Any]) -> str:
    """Replace each {expression} or {expression:format} by its value."""

    def value(found: re.Match[str]) -> str:
        result = evaluate(found[1], values)
        return format(result, found[2]) if found[2] else number(result) if isinstance(result, float) else str(result)

    return _FIELD.sub(value, template)

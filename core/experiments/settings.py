"""Settings are frozen dataclasses whose fields describe themselves, so one form and one parser serve every lab."""

import dataclasses
import math
import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar

from inferlab.core.errors import InputError, unknown

T = TypeVar("T")
_TRUTH = {"yes": True, "true": True, "on": True, "1": True, "no": False, "false": False, "off": False, "0": False}


def setting(
    default: T,
    help: str,
    *,
    live: bool = False,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Sequence[str] = (),
) -> T:
    """A field of type bool, int, float, str or a tuple of one of them. A `live` one acts without a restart."""
    metadata = {"help": help, "live": live, "low": low, "high": high, "choices": tuple(choices)}
    return dataclasses.field(default=default, metadata=metadata)


@dataclass(frozen=True)
class Field:
    name: str
    kind: type
    many: bool
    help: str
    live: bool
    low: float
    high: float
    choices: tuple[str, ...]

    @property
    def expected(self) -> str:
        if self.choices or self.kind is bool:
            return " or ".join(self.choices or ("yes", "no"))
        noun = {int: "whole number", float: "number"}.get(self.kind, "text")
        low, high = (f"{limit:,}" if isinstance(limit, int) else f"{limit:g}" for limit in (self.low, self.high))
        limits = f" from {low}" if self.low > -math.inf else ""
        if self.high < math.inf:
            limits += f" up to {high}"
        if self.many:
            return f"{noun}s{limits}, with commas between"
        return noun if self.kind is str else f"a {noun}{limits}"

    def parse(self, value: Any) -> Any:
        """Check a value, given as text or as itself."""
        if not self.many:
            return self._one(value)
        if isinstance(value, str):
            value = value.split(",") if self.kind is str else value.replace(",", " ").split()
            value = [item.strip() for item in value if item.strip()]
        return tuple(self._one(item) for item in (value if isinstance(value, list | tuple) else [value]))

    def _one(self, value: Any) -> Any:
        try:
            if self.kind is bool:
                return _TRUTH[str(value).strip().lower()]
            if self.kind is str:
                if self.choices and value not in self.choices:
                    raise unknown(self.name, value, self.choices)
                return str(value)
            number = float(value)
            if math.isfinite(number) and self.low <= number <= self.high and self.kind(number) == number:
                return self.kind(number)
        except InputError:
            raise
        except (KeyError, TypeError, ValueError):
            pass
        raise InputError(f"{self.name} must be {self.expected}, not {value!r}")


@cache
def _fields(kind: type) -> dict[str, Field]:
    hints, found = typing.get_type_hints(kind), {}
    for field in dataclasses.fields(kind):
        hint = hints[field.name]
        many = typing.get_origin(hint) is tuple
        found[field.name] = Field(field.name, typing.get_args(hint)[0] if many else hint, many, **field.metadata)
    return found


def fields(settings: Any) -> dict[str, Field]:
    return _fields(settings.__class__)


def changed(settings: T, values: Mapping[str, Any]) -> T:
    """A copy with the given values, each checked."""
    known = fields(settings)
    for name in values.keys() - known.keys():
        raise unknown("setting", name, known)
    parsed = {name: known[name].parse(value) for name, value in values.items()}
    return dataclasses.replace(settings, **parsed)  # type: ignore[type-var]


def differences(settings: Any, other: Any) -> dict[str, Any]:
    """The values of `settings` that differ from those of `other`."""
    return {
        name: getattr(settings, name) for name in fields(settings) if getattr(settings, name) != getattr(other, name)
    }


def spelled(value: Any) -> str:
    """A value as text that parses back to it."""
    if isinstance(value, tuple):
        return ",".join(map(spelled, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)

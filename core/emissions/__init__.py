"""The one set of emissions, shared by every model that has hidden states."""

from collections.abc import Mapping
from typing import Any

from inferlab.core.emissions.base import Emission
from inferlab.core.emissions.bernoulli import Bernoulli
from inferlab.core.emissions.categorical import Categorical
from inferlab.core.emissions.gaussian import Gaussian
from inferlab.core.errors import unknown

__all__ = ["Bernoulli", "Categorical", "Emission", "Gaussian", "from_json", "named", "to_json"]

KINDS: list[type[Emission]] = [Categorical, Gaussian, Bernoulli]


def named(kind: str) -> type[Emission]:
    for emission in KINDS:
        if emission.kind == kind:
            return emission
    raise unknown("emission", kind, [emission.kind for emission in KINDS])


def to_json(emission: Emission) -> dict[str, Any]:
    return {"kind": emission.kind, **emission.to_json()}


def from_json(fields: Mapping[str, Any]) -> Emission:
    return named(fields.get("kind", "categorical")).from_json(fields)

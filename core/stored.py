"""What every model that can be kept in a file shares."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from os import PathLike
from typing import Any, ClassVar, Self

from inferlab.core.io import models


class Stored(ABC):
    """`kind` names the class in the file, and in `models.KINDS`."""

    kind: ClassVar[str]

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def from_json(cls, fields: Mapping[str, Any]) -> Self: ...

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> None:
        """Write a JSON file that `load` and the commands read."""
        models.save(self, path, overwrite=overwrite)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Read a model of this kind, whether `save` wrote it or a person did."""
        model: Self = models.load(path, kind=cls.kind).model
        return model

"""The shape that every world has."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from inferlab.core.errors import InputError

ENDLESS = 2**62  # steps


class World(ABC):
    """`terminated` means that the episode really ended; `truncated` only that it reached `cap` steps."""

    actions: tuple[str, ...]
    cap: int
    state: Any = None
    elapsed = 0
    np_random: np.random.Generator | None = None

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """(observation, info)"""
        if seed is not None or self.np_random is None:
            self.np_random = np.random.default_rng(seed or 0)
        self.state, self.elapsed = self._begin(self.np_random), 0
        return self.state, self._info()

    def step(self, action: int) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """(observation, reward, terminated, truncated, info)"""
        if self.np_random is None:
            raise InputError("call reset before step")
        if action not in range(len(self.actions)):
            raise InputError(f"action must be from 0 to {len(self.actions) - 1}, not {action!r}")
        self.state, reward, terminated = self._move(int(action), self.np_random)
        self.elapsed += 1
        return self.state, reward, terminated, not terminated and self.elapsed >= self.cap, self._info()

    @abstractmethod
    def _begin(self, rng: np.random.Generator) -> Any: ...

    @abstractmethod
    def _move(self, action: int, rng: np.random.Generator) -> tuple[Any, float, bool]: ...

    def _info(self) -> dict[str, Any]:
        return {}

"""Sequences of symbols to learn from and to test on: the user's files, or Alice."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inferlab.core.alphabet import Alphabet
from inferlab.core.errors import InputError
from inferlab.core.io import bundled, symbols, text
from inferlab.core.io.reading import Reading


@dataclass(frozen=True)
class Corpus:
    """Sequences to learn from and to test on."""

    train: list[Sequence[Any]]
    test: list[Sequence[Any]]
    alphabet: Alphabet
    notes: tuple[str, ...] = ()


def chapter(number: int) -> str:
    return text.letters(bundled.alice_chapters()[number - 1])


def read_corpus(train: Sequence[Path], test: Sequence[Path], reading: Reading) -> Corpus:
    """By default, chapters 1 and 2 of Alice. A user's training file with no test file gives up its last fifth."""
    read = symbols.read(train[0], reading) if train else symbols.Symbols("text", [chapter(1)])
    learn, notes = read.sequences, [f"{train[0].name}: {read.describe()}."] if train else []
    alphabet = read.alphabet or Alphabet.of([symbol for sequence in learn for symbol in sequence])
    if test:
        held = symbols.read(test[0], reading, read.layout, alphabet=alphabet)
        conformed = [symbols.conform(sequence, alphabet) for sequence in held.sequences]
        judge, unseen = [sequence for sequence, _ in conformed], sum(count for _, count in conformed)
        new = f"; {unseen:,} new ones count as missing" if unseen else ""
        notes.append(f"{test[0].name}: {held.describe()}{new}.")
    elif not train:
        judge = [chapter(2)]
    else:
        cut = max(len(learn) * 4 // 5, 1)
        halves = [(one[: len(one) * 4 // 5], one[len(one) * 4 // 5 :]) for one in learn]
        learn, judge = (learn[:cut], learn[cut:]) if len(learn) >= 5 else map(list, zip(*halves, strict=True))
        notes.append("The last fifth is held out as the test.")
    if not all(any(symbol is not None for sequence in part for symbol in sequence) for part in (learn, judge)):
        raise InputError("there are too few known symbols to train and test on; give a longer file")
    return Corpus(learn, judge, alphabet, tuple(notes))


def first_steps(sequences: Sequence[Sequence[Any]], count: int) -> list[Sequence[Any]]:
    """The sequences as far as their first `count` steps."""
    before = itertools.accumulate(map(len, sequences), initial=0)
    return [one[: count - used] for one, used in zip(sequences, before, strict=False) if used < count]

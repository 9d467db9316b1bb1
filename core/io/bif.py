"""Bayesian networks in the Interchange Format (BIF), as bnlearn, pgmpy, pyAgrum and JavaBayes write it."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from inferlab.core.arrays import Floats
from inferlab.core.errors import InputError, unknown
from inferlab.core.io import files
from inferlab.core.io.records import unix_lines
from inferlab.core.io.wording import counted
from inferlab.core.networks.factor import require_room
from inferlab.core.networks.network import Cycle, Network, Table

_SKIPPED = re.compile(r"(?:\s+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_TOKEN = re.compile(r'"[^"\n]*"|[{}()\[\]|,;]|(?:[^\s{}()\[\]|,;"/]|/(?![/*]))+')
_PROPERTY = re.compile(r'(?:"[^"]*"|[^;"{}]|\{[^{}]*\})*+;')
_MARKS = frozenset("{}()[]|;")
_ROUNDING = 0.0201  # a row this near to summing to 1 was rounded when it was written, and is rescaled


@dataclass
class _Entry:
    """One statement of a probability block."""

    place: int
    kind: str  # table, default or row
    labels: list[str]
    numbers: list[float]


@dataclass
class _Block:
    place: int
    heading: list[list[str]]  # the tokens before the bar and, if there is one, after it
    entries: list[_Entry] = field(default_factory=list)


def _names(tokens: Sequence[str], is_one: Callable[[str], bool]) -> list[str]:
    """A list is written with commas or with spaces. Where it has commas, a name may hold spaces."""
    groups = itertools.groupby(tokens, key=",".__eq__)
    names = [" ".join(token.strip('"') for token in group) for is_comma, group in groups if not is_comma]
    return names if "," in tokens or (names and is_one(names[0])) else [token.strip('"') for token in tokens]


class _Reader:
    def __init__(self, text: str, name: str) -> None:
        self.text, self.name = unix_lines(text), name
        self.place = self.end = 0  # of the latest token
        self.states: dict[str, dict[str, int]] = {}  # each with its index
        self.declared: dict[str, int] = {}
        self.blocks: list[_Block] = []
        self.rescaled: list[int] = []

    def line(self, place: int) -> int:
        return self.text.count("\n", 0, place) + 1

    def error(self, problem: object, place: int | None = None) -> InputError:
        return InputError(f"{self.name}, line {self.line(self.place if place is None else place)}: {problem}")

    # Syntax

    def next(self) -> str:
        """The next token, or nothing at the end."""
        skipped = _SKIPPED.match(self.text, self.end)
        assert skipped is not None
        if skipped.end() == len(self.text):
            return ""
        self.place = skipped.end()
        if not (found := _TOKEN.match(self.text, self.place)):
            raise self.error("a quotation or comment opens here and is never closed; close it")
        self.end = found.end()
        return found[0]

    def unexpected(self, token: str, wanted: str) -> InputError:
        return self.error(f"expected {wanted}, but found {repr(token[:40]) if token else 'the end of the file'}")

    def expect(self, wanted: str) -> None:
        if (token := self.next()).lower() != wanted:
            raise self.unexpected(token, repr(wanted))

    def until(self, *ends: str) -> tuple[list[str], str]:
        """The words and commas before one of these marks, and the mark."""
        tokens = []
        while (token := self.next()) not in ends:
            if not token or token in _MARKS:
                raise self.unexpected(token, repr(ends[0]))
            tokens.append(token)
        return tokens, token

    def statement(self) -> str:
        """The first token of a block's next statement, passing over properties."""
        while (token := self.next().lower()) in ("property", ";"):
            if token == "property":
                if not (found := _PROPERTY.match(self.text, self.end)):
                    raise self.error("this property has no end; add a ';'")
                self.end = found.end()
        return token

    def numbers(self) -> list[float]:
        numbers, place = [], self.place
        while (token := self.next()) != ";":
            try:
                numbers += [float(token)] if token != "," else []
            except ValueError:
                raise self.unexpected(token, "a probability or ';'") from None
        if wrong := [number for number in numbers if not 0 <= number <= 1 + 1e-6]:
            raise self.error(f"{wrong[0]:g} is not a probability; it must lie between 0 and 1", place)
        return numbers

    def parse(self) -> None:
        while token := self.statement():
            if token == "network":
                self.until("{")
                if (token := self.statement()) != "}":
                    raise self.unexpected(token, "a property or '}'")
            elif token == "variable":
                self.variable()
            elif token == "probability":
                self.probability()
            elif token.startswith("<"):
                raise self.error("this is XML; save the network as plain BIF")
            else:
                raise self.unexpected(token, "'network', 'variable' or 'probability', as in a BIF file")

    def variable(self) -> None:
        place, names = self.place, _names(self.until("{")[0], lambda name: True)
        if len(names) != 1 or not names[0].strip():
            raise self.error("a variable needs one name")
        if (name := names[0]) in self.states:
            raise self.error(f"{name} is also declared on line {self.line(self.declared[name])}; keep one", place)
        if (token := self.statement()) != "type":
            raise self.unexpected(token, "'type'")
        self.expect("discrete")
        self.expect("[")
        count = "".join(self.until("]")[0])
        self.expect("{")
        states = _names(self.until("}")[0], lambda state: count == "1")
        if str(len(states)) != count or not states:
            raise self.error(f"{name} is said to have {count} states, but {len(states)} are listed; correct one")
        if len(set(states)) < len(states):
            raise self.error(f"{name} has the state {Counter(states).most_common(1)[0][0]} twice; rename one")
        if (token := self.statement()) != "}":
            raise self.unexpected(token, "a property or '}'")
        self.states[name], self.declared[name] = {state: index for index, state in enumerate(states)}, place

    def probability(self) -> None:
        self.expect("(")
        place, (child, mark) = self.place, self.until(")", "|")
        block = _Block(place, [child, self.until(")")[0]] if mark == "|" else [child])
        self.expect("{")
        while (token := self.statement()) != "}":
            if token not in ("(", "table", "default"):
                raise self.unexpected(token, "'table', 'default', '(' or '}'")
            place, labels = self.place, self.until(")")[0] if token == "(" else []
            block.entries.append(_Entry(place, "row" if token == "(" else token, labels, self.numbers()))
        self.blocks.append(block)

    # Meaning

    def table(self, block: _Block) -> Table:
        family = [name for tokens in block.heading for name in _names(tokens, self.states.__contains__)]
        for name, times in Counter(family or [""]).items():
            if name not in self.states:
                raise self.error(unknown("variable", name, self.states), block.place)
            if times > 1:
                raise self.error(f"{name} is named twice; name it once", block.place)
        child, *parents = family
        shape = [len(self.states[name]) for name in (*parents, child)]
        try:
            require_room(math.prod(shape), len(shape), 32, f"the table of {child}", "give it fewer parents")
        except InputError as error:
            raise self.error(error, block.place) from None
        table, default = np.full(shape, math.nan), None
        for entry in block.entries:
            count = table.size if entry.kind == "table" else shape[-1]
            if len(entry.numbers) != count:
                raise self.error(f"{child} needs {count} probabilities here, not {len(entry.numbers)}", entry.place)
            # In a whole table the variable's own state changes slowest, and the last parent's fastest.
            rows = self.rescale(np.reshape(entry.numbers, (shape[-1], -1)).T, child, entry.place)
            if entry.kind == "default":
                default = rows[0]
                continue
            where = table if entry.kind == "table" else table[self.row(entry, parents)]
            if not np.isnan(where).all():
                raise self.error(f"these probabilities of {child} were already given; keep one set", entry.place)
            where[...] = rows.reshape(where.shape)
        missing = np.isnan(table[..., 0])
        if default is not None:
            table[missing] = default
        elif missing.any():
            states = np.unravel_index(missing.argmax(), missing.shape)
            case = ", ".join(f"{name}={[*self.states[name]][at]}" for name, at in zip(parents, states, strict=True))
            raise self.error(f"{child} has no probabilities{f' for {case}' if case else ''}; add them", block.place)
        return Table(child, list(self.states[child]), table, parents)

    def row(self, entry: _Entry, parents: Sequence[str]) -> tuple[int, ...]:
        labels = _names(entry.labels, lambda label: len(parents) == 1)
        if len(labels) != len(parents):
            raise self.error(f"a row needs a state for each of {len(parents)} parents, not {len(labels)}", entry.place)
        for parent, label in zip(parents, labels, strict=True):
            if label not in self.states[parent]:
                raise self.error(unknown(f"{parent} state", label, self.states[parent]), entry.place)
        return tuple(self.states[parent][label] for parent, label in zip(parents, labels, strict=True))

    def rescale(self, rows: Floats, child: str, place: int) -> Floats:
        sums = rows.sum(axis=1, keepdims=True)
        worst = float(sums.flat[np.abs(sums - 1).argmax()])
        if abs(worst - 1) > _ROUNDING:
            order = ", with all those of its first state before any of the next" if len(rows) > 1 else ""
            raise self.error(f"probabilities of {child} sum to {worst:.6g}; they must sum to 1{order}", place)
        if abs(worst - 1) > 1e-5:
            self.rescaled.append(place)
        return np.asarray(rows / sums)

    def network(self) -> Network:
        tables: dict[str, Table] = {}
        places: dict[str, int] = {}
        for block in self.blocks:
            table = self.table(block)
            if table.name in tables:
                earlier = self.line(places[table.name])
                raise self.error(f"{table.name} also has probabilities on line {earlier}; keep one block", block.place)
            tables[table.name], places[table.name] = table, block.place
        for name, place in self.declared.items():
            if name not in tables:
                raise self.error(f"{name} has no probability block; add one", place)
        if not tables:
            raise InputError(f"{self.name} declares no variables; give a network in BIF")
        try:
            return Network(tables[name] for name in self.states)
        except Cycle as error:
            raise self.error(error, max(places[name] for name in error.variables)) from None


def parse(text: str, name: str = "the network", note: Callable[[str], None] = lambda text: None) -> Network:
    """Rows are matched to their parents' states by label, so their order does not matter. Errors give the line."""
    reader = _Reader(text, name)
    reader.parse()
    network = reader.network()
    variables, arrows = len(network.variables), sum(map(len, network.parents.values()))
    note(f"Read {name}: {counted(variables, 'variable')} and {counted(arrows, 'arrow')}.")
    if reader.rescaled:
        first = reader.line(reader.rescaled[0])
        note(f"Rescaled rounded probabilities to sum to 1 in {len(reader.rescaled):,} places, first on line {first}.")
    return network


def read(source: files.Source, encoding: str | None = None, note: Callable[[str], None] = lambda text: None) -> Network:
    """A file, gzipped or not, or "-" for standard input."""
    return parse(files.read_text(source, encoding), files.name_of(source), note)

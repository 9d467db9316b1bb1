"""Simulated traffic on a backbone shaped like Abilene: 11 cities, 41 links, one row every ten minutes.

Each of the 121 flows between cities has a daily cycle, quiet weekends, noise and a slow drift, and adds its bytes to
every link on its shortest route. An anomaly is a burst of one flow, or an outage of all that cross one link.
"""

import itertools
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from inferlab.core.arrays import Bools, Floats, frozen

DAY = 144
WEEK = 7 * DAY
EVENTS_A_WEEK = 7

# Latitude, degrees west, and relative size.
_CITIES = {
    "ATLA": (33.7, 84.4, 0.8),
    "CHIN": (41.9, 87.6, 1.0),
    "DNVR": (39.7, 105.0, 0.7),
    "HSTN": (29.8, 95.4, 0.5),
    "IPLS": (39.8, 86.2, 1.2),
    "KSCY": (39.1, 94.6, 0.5),
    "LOSA": (34.1, 118.2, 1.0),
    "NYCM": (40.7, 74.0, 1.7),
    "SNVA": (37.4, 122.0, 0.9),
    "STTL": (47.6, 122.3, 0.6),
    "WASH": (38.9, 77.0, 1.7),
}
_NEIGHBOURS = {
    "ATLA": ("HSTN", "IPLS", "WASH"),
    "CHIN": ("IPLS", "NYCM"),
    "DNVR": ("KSCY", "SNVA", "STTL"),
    "HSTN": ("KSCY", "LOSA"),
    "KSCY": ("IPLS", "SNVA"),
    "NYCM": ("WASH",),
    "SNVA": ("LOSA", "STTL"),
}
_CABLES = sorted(pair for a, others in _NEIGHBOURS.items() for b in others for pair in ((a, b), (b, a)))
LINKS = tuple(f"{a}-{b}" for a, b in [*_CABLES, *zip(_CITIES, _CITIES, strict=True)])
FLOWS = tuple(itertools.product(_CITIES, repeat=2))


@dataclass(frozen=True)
class Event:
    rows: range
    kind: str  # "burst" or "outage"
    flows: tuple[int, ...]  # places in FLOWS


@dataclass(frozen=True)
class Traffic:
    values: Floats  # (rows, 41), in megabytes
    abnormal: Bools
    events: tuple[Event, ...]


@cache
def routing() -> Floats:
    """(41, 121): 1 where a flow uses a link."""
    from scipy.sparse.csgraph import shortest_path

    names, lengths = list(_CITIES), np.zeros((len(_CITIES), len(_CITIES)))
    for a, b in _CABLES:
        north, west, _ = np.subtract(_CITIES[a], _CITIES[b])
        lengths[names.index(a), names.index(b)] = np.hypot(north, 0.78 * west)
    _, previous = shortest_path(lengths, return_predecessors=True)
    matrix = np.zeros((len(LINKS), len(FLOWS)))
    for flow, (origin, place) in enumerate(FLOWS):
        matrix[LINKS.index(f"{origin}-{origin}"), flow] = place == origin
        while place != origin:
            before = names[previous[names.index(origin), names.index(place)]]
            matrix[LINKS.index(f"{before}-{place}"), flow], place = 1, before
    return frozen(matrix)


def _wander(random: np.random.Generator, shape: tuple[int, int], memory: float) -> Floats:
    """Columns of unit variance whose correlation falls by a factor e in `memory` rows."""
    weights = np.exp(-np.arange(shape[0]) / memory)
    shocks = np.fft.rfft(random.standard_normal(shape), axis=0)
    return np.fft.irfft(shocks * np.fft.rfft(weights / np.linalg.norm(weights))[:, None], shape[0], axis=0)


def _flows(random: np.random.Generator, rows: int) -> Floats:
    count, days = len(FLOWS), np.arange(rows)[:, None] / DAY
    _, west, size = np.array([[_CITIES[city] for city in flow] for flow in FLOWS]).transpose(2, 0, 1)
    usual = 22 * size.prod(axis=1) * random.lognormal(0, 0.6, count)
    hour = 2 * np.pi * (days - west.mean(axis=1) / 360 - random.normal(0.45, 0.07, count))
    eastward = west[:, 0] > west[:, 1]  # as on the real network, these follow the week more than the day
    daily = random.uniform(0.2, 0.45, count) * np.where(eastward, 0.35, 1) * (np.cos(hour) - 0.25 * np.cos(2 * hour))
    weekend = (
        random.uniform(0.25, 0.55, count)
        * np.where(eastward, 1.4, 0.8)
        * np.exp(2.0 * (np.cos(2 * np.pi * (days - 6.2) / 7) - 1))
    )
    roughness = (usual / 20) ** -0.25  # small flows are the more erratic
    noise = roughness * (0.1 * _wander(random, (rows, count), 1.5) + 0.13 * _wander(random, (rows, count), 15))
    drift = random.normal(0.01, 0.045, count) * days / 7
    return np.asarray(usual * np.exp(daily - weekend + noise + drift + 0.03 * _wander(random, (rows, 1), 40)))


@lru_cache(maxsize=4)
def simulate(weeks: int = 4, seed: int = 0) -> Traffic:
    random, rows = np.random.default_rng(seed), weeks * WEEK
    flows, abnormal, events = _flows(random, rows), np.zeros(rows, dtype=bool), []
    crossing = [flow for flow, (origin, destination) in enumerate(FLOWS) if origin != destination]
    for slot in range(0, rows, WEEK // EVENTS_A_WEEK):
        start = slot + int(random.integers(20, WEEK // EVENTS_A_WEEK - 20))
        if random.random() < 0.25:
            hit = np.flatnonzero(routing()[random.integers(len(_CABLES))])
            event = Event(range(start, start + random.integers(3, 7)), "outage", tuple(hit.tolist()))
            flows[start : event.rows.stop, hit] *= random.uniform(0, 0.4)
        else:
            event = Event(range(start, start + random.integers(1, 4)), "burst", (int(random.choice(crossing)),))
            flows[event.rows, event.flows[0]] += random.lognormal(np.log(130), 0.6)
        abnormal[event.rows] = True
        events.append(event)
    counted = flows @ routing().T * random.lognormal(0, 0.015, (rows, len(LINKS)))  # counters are read at odd moments
    abnormal.flags.writeable = False
    return Traffic(frozen(counted), abnormal, tuple(events))

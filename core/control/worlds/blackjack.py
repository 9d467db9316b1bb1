"""Blackjack from an endless deck. The dealer stands on every 17, and a natural is an ordinary 21."""

import itertools
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from inferlab.core.control.worlds.finite import FiniteWorld, Outcome

DECK = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}  # 1 is an ace
STICK, HIT = range(2)
BUST = 22


class Hand(NamedTuple):
    total: int
    soft: bool  # whether an ace is counting as 11
    dealer: int  # the card that the dealer shows


OVER = Hand(0, False, 0)


def added(total: int, soft: bool, card: int) -> tuple[int, bool]:
    """A total, and whether it is soft, after one more card."""
    hard = total - 10 * soft + card
    return (hard + 10, True) if (soft or card == 1) and hard <= 11 else (hard, False)


@cache
def _dealer_ends(total: int, soft: bool) -> dict[int, float]:
    if total >= 17:
        return {min(total, BUST): 1.0}
    ends: dict[int, float] = defaultdict(float)
    for card, chance in DECK.items():
        for end, further in _dealer_ends(*added(total, soft, card)).items():
            ends[end] += chance * further
    return ends


class Blackjack(FiniteWorld):
    """An outcome's detail is the player's new cards or, after sticking, the dealer's final total."""

    actions = ("stick", "hit")
    cap = 21  # no hand lasts this long

    def openings(self) -> Iterator[Outcome]:
        for first, second, shown in itertools.product(DECK, repeat=3):
            hand = Hand(*added(*added(0, False, first), second), shown)
            yield Outcome(DECK[first] * DECK[second] * DECK[shown], hand, detail=(first, second))

    def outcomes(self, state: Hand, action: int) -> Iterator[Outcome]:
        if action == HIT:
            for card, chance in DECK.items():
                hand = Hand(*added(state.total, state.soft, card), state.dealer)
                yield Outcome(chance, OVER, -1, (card,)) if hand.total > 21 else Outcome(chance, hand, 0, (card,))
        else:
            for end, chance in _dealer_ends(*added(0, False, state.dealer)).items():
                reward = 1 if end == BUST or end < state.total else 0 if end == state.total else -1
                yield Outcome(chance, OVER, reward, end)

    def ended(self, state: Hand) -> bool:
        return state == OVER

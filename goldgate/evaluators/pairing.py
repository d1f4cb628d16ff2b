"""Maximum bipartite matching (Kuhn 1955, by breadth-first augmenting paths)."""

from collections import deque
from collections.abc import Sequence


class Pairing:
    """Pairs wanted items, added one at a time, with distinct offers. An item that is paired stays paired."""

    def __init__(self) -> None:
        self.offer_of: dict[int, int] = {}
        self.item_of: dict[int, int] = {}
        self._options: dict[int, Sequence[int]] = {}

    def add(self, item: int, options: Sequence[int]) -> bool:
        """Whether the item could be paired too, if need be by moving earlier items to other offers."""
        self._options[item] = options
        reached_from: dict[int, int] = {}
        queue = deque([item])
        while queue:
            current = queue.popleft()
            for offer in self._options[current]:
                if offer in reached_from:
                    continue
                reached_from[offer] = current
                if offer not in self.item_of:
                    self._shift(offer, reached_from)
                    return True
                queue.append(self.item_of[offer])
        return False

    def _shift(self, offer: int | None, reached_from: dict[int, int]) -> None:
        while offer is not None:
            item = reached_from[offer]
            freed = self.offer_of.get(item)
            self.offer_of[item], self.item_of[offer] = offer, item
            offer = freed


def pair_up(options: Sequence[Sequence[int]]) -> dict[int, int]:
    """The most pairs of item and offer, where `options[item]` lists the offers that suit the item."""
    pairing = Pairing()
    for item, offers in enumerate(options):
        pairing.add(item, offers)
    return pairing.offer_of

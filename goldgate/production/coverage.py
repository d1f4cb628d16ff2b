"""Traffic that the golden set does not cover."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from goldgate.cases.case import Case

_WORD = re.compile(r"[^\W\d_]+")
_CHARACTERS = 1000
_ALIKE = 0.25


def _grams(text: str) -> set[str]:
    """Pieces of words, which also serve languages that attach particles. Numbers are left out."""
    grams: set[str] = set()
    for word in _WORD.findall(text[:_CHARACTERS].casefold()):
        size, padded = 4 if word.isascii() else 2, f" {word} " if word.isascii() else word
        grams.update(padded[start : start + size] for start in range(max(1, len(padded) - size + 1)))
    return grams


class Coverage:
    """Likeness is the cosine of word pieces, weighted by their rarity among the cases. It sees wording, not meaning."""

    def __init__(self, cases: Sequence[Case]) -> None:
        self.task_types = {case.task_type for case in cases}
        texts = list({frozenset(_grams(case.input or case.user_goal or "")) for case in cases})
        self._holders: dict[str, list[int]] = defaultdict(list)
        for number, grams in enumerate(texts):
            for gram in grams:
                self._holders[gram].append(number)
        self._size = len(texts)
        self._norms = [math.sqrt(sum(map(self._weight, grams))) for grams in texts]

    def _weight(self, gram: str) -> float:
        return math.log(1 + self._size / max(1, len(self._holders.get(gram, ()))))

    def likeness(self, text: str) -> float:
        """To the nearest case, from 0 to 1."""
        shared: Counter[int] = Counter()
        total = 0.0
        for gram in _grams(text):
            total += (weight := self._weight(gram))
            shared.update(dict.fromkeys(self._holders.get(gram, ()), weight))
        return max((weight / (math.sqrt(total) * self._norms[case]) for case, weight in shared.items()), default=0.0)

    def covers(self, text: str, task_type: str) -> bool:
        """A task type counts only where both the trace and the golden set name theirs."""
        typed = task_type != "general" and self.task_types != {"general"}
        return (not typed or task_type in self.task_types) and self.likeness(text) >= _ALIKE

"""Pair the recordings of two tables, even if the tables spell their names differently."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable
from functools import lru_cache
from typing import NamedTuple

SUFFIX = re.compile(r"\.[a-z][a-z0-9]{1,3}$", re.IGNORECASE)
Words = tuple[str, ...]


class Name(NamedTuple):
    """A recording's name in a table. Every field but `recording` may be empty."""

    recording: str
    subject: str = ""
    dataset: str = ""
    path: str = ""  # if the table gives that as well

    def __str__(self) -> str:
        return "/".join(filter(None, (self.subject, self.recording)))

    @property
    def form(self) -> tuple[str, str]:
        """The same value for all names that differ only in their digits."""
        return self.dataset, re.sub("[0-9]+", "0", str(self))

    def is_like(self, other: "Name") -> bool:
        """Whether the two names differ only in case, punctuation, leading zeros or a file extension."""
        return self.dataset == other.dataset and _words(str(self)) == _words(str(other))


Keys = Callable[[Name], set[Hashable]]


def pair_names(ours: Collection[Name], theirs: Collection[Name]) -> dict[Name, Name]:
    """Maps each name in `ours` to its partner in `theirs`, if that is unambiguous. No partner is used twice.

    Equal spellings are paired first. Then case, punctuation, leading zeros and a file extension are ignored.
    Finally, one name may have folders before it and words around it.
    """
    datasets = {name.dataset for name in ours} & {name.dataset for name in theirs} - {""}

    def may_be(one: Name, other: Name) -> bool:
        if one.dataset != other.dataset and {one.dataset, other.dataset} <= datasets:
            return False
        return not (one.subject and other.subject) or _words(one.subject) == _words(other.subject)

    steps: list[tuple[Keys, Keys]] = [(_exact, _exact), (_plain, _plain), (_trimmed, _plain), (_plain, _trimmed)]
    pairs: dict[Name, Name] = {}
    for our_keys, their_keys in steps:
        index = defaultdict(set)
        for other in set(theirs) - set(pairs.values()):
            for key in their_keys(other):
                index[key].add(other)
        choices = {
            one: {other for key in our_keys(one) for other in index[key] if may_be(one, other)}
            for one in ours
            if one not in pairs
        }
        wanted = Counter(other for others in choices.values() for other in others)
        pairs |= {one: min(others) for one, others in choices.items() if len(others) == 1 == wanted[min(others)]}
    return pairs


def _exact(name: Name) -> set[Hashable]:
    return {(name.subject, name.recording)}


def _plain(name: Name) -> set[Hashable]:
    return {key for key in (_words(name.recording), _words(name.subject) + _words(name.recording)) if key}


def _trimmed(name: Name) -> set[Hashable]:
    """Without any number of its folders, and of the words before its first number and after its last."""
    parts, keys = re.split(r"[/\\]", name.path or str(name)), set[Hashable]()
    for words in (_words("/".join(parts[start:])) for start in range(len(parts))):
        numbers = [place for place, word in enumerate(words) if word.isdigit()]
        starts, stops = (range(numbers[0] + 1), range(numbers[-1] + 1, len(words) + 1)) if numbers else ([0], [None])
        keys |= {words[start:stop] for start in starts for stop in stops}
    return keys


@lru_cache(1 << 14)
def _words(text: str) -> Words:
    """Its runs of letters and of digits. `s15`, `sub15` and `015` are all the number 15."""
    plain = SUFFIX.sub("", unicodedata.normalize("NFKC", text).casefold())
    plain = re.sub(r"(?<![^\W_])(s|sub|subject)[-_ ]?(?=[0-9])", "", plain)
    return tuple(word.lstrip("0") or "0" for word in re.findall(r"[0-9]+|[^\W0-9_]+", plain))

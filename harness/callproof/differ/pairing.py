"""Which outermost call of one run is which of the other."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from callproof.differ.alignment import align, match_unordered
from callproof.differ.behaviour import Behaviour
from callproof.differ.threads import migrated, pair_threads
from callproof.trace import Ints, scramble

ANY_THREAD = -1


class Mismatch(NamedTuple):
    """Two roots that were lined up but differ, or one that has no partner."""

    before: int | None
    after: int | None
    thread: int
    """The number of the pair of threads; negative for roots that were paired across threads."""
    next_root: int | None = None
    """For a lone root: where the other run stood."""


class Pairing:
    def __init__(self, a: Behaviour, b: Behaviour) -> None:
        self.a, self.b = a, b
        self.forward: Ints = np.full(len(a.trace), -1)
        """For each root of the first run, its partner in the second, or -1."""
        self.backward: Ints = np.full(len(b.trace), -1)
        self.mismatches: list[Mismatch] = []

        threads_a, threads_b = a.threads(), b.threads()
        pairs = pair_threads([_mark(a, t) for t in threads_a], [_mark(b, t) for t in threads_b])
        none = np.empty(0, dtype=np.int64)
        self._threads = [
            (none if i is None else threads_a[i], none if j is None else threads_b[j])
            for i, j in pairs
        ]
        for number, sides in enumerate(self._threads):
            self._line_up(number, *sides)
        if len(pairs) > 1:
            self._follow_moves()
        if not (a.trace.gaps or b.trace.gaps):
            self._pair_floating()

    def _pair_floating(self) -> None:
        """These count by their number, wherever they are."""
        a, b = self.a, self.b
        roots_a, roots_b = (run.roots[run.floats[run.roots]] for run in (a, b))
        self._pair(roots_a, roots_b, match_unordered(a.whole[roots_a], b.whole[roots_b]))
        roots_a, roots_b = roots_a[self.forward[roots_a] < 0], roots_b[self.backward[roots_b] < 0]
        for key_a, key_b in ((a.gist, b.gist), (a.topic, b.topic)):
            rest_a, rest_b = roots_a[self.forward[roots_a] < 0], roots_b[self.backward[roots_b] < 0]
            self._pair(rest_a, rest_b, match_unordered(key_a[rest_a], key_b[rest_b]))
        for before, after in zip(roots_a.tolist(), self.forward[roots_a].tolist(), strict=True):
            self.mismatches.append(Mismatch(before, None if after < 0 else after, ANY_THREAD))
        lone = roots_b[self.backward[roots_b] < 0]
        self.mismatches += [Mismatch(None, after, ANY_THREAD) for after in lone.tolist()]

    def _line_up(self, thread: int, roots_a: Ints, roots_b: Ints) -> None:
        a, b = self.a, self.b
        # Past a gap in one trace, the other's calls are not known to be missing from it.
        if a.trace.gaps:
            roots_a = roots_a[:-1]
            roots_b = roots_b[: len(roots_a)]
        if b.trace.gaps:
            roots_b = roots_b[:-1]
            roots_a = roots_a[: len(roots_b)]
        # A wait may come and go with timing, so it must not pull the other calls out of line.
        waits_a, waits_b = a.may_wait[roots_a], b.may_wait[roots_b]
        firm_a, firm_b = roots_a[~waits_a], roots_b[~waits_b]
        self._pair_firm(firm_a, firm_b)
        loose_a, loose_b = roots_a[waits_a], roots_b[waits_b]
        self._pair(loose_a, loose_b, self._between_pairs(firm_a, loose_a, loose_b))
        left = roots_a[self.forward[roots_a] >= 0]
        right = self.forward[left]
        unequal = a.whole[left] != b.whole[right]
        cut = bool(a.trace.gaps or b.trace.gaps)
        found = [
            Mismatch(before, after, thread)
            for before, after in zip(left[unequal].tolist(), right[unequal].tolist(), strict=True)
        ]
        found += [Mismatch(r, None, thread, n) for r, n in _lone(roots_a, left, right, cut)]
        found += [Mismatch(None, r, thread, n) for r, n in _lone(roots_b, right, left, cut)]
        self.mismatches += found

    def _pair_firm(self, roots_a: Ints, roots_b: Ints) -> None:
        """Matching a long run of set-up calls must not come at the cost of the device's work."""
        is_work_a, is_work_b = self.a.is_work[roots_a], self.b.is_work[roots_b]
        work_a, work_b = roots_a[is_work_a], roots_b[is_work_b]
        partners = self._best_alignment(roots_a, roots_b)
        paired_work = np.count_nonzero(partners[is_work_a] >= 0)
        if paired_work < min(len(work_a), len(work_b)):
            of_work = self._best_alignment(work_a, work_b)
            if np.count_nonzero(of_work >= 0) > paired_work:
                self._pair(work_a, work_b, of_work)
                roots_a, roots_b = roots_a[~is_work_a], roots_b[~is_work_b]
                partners = self._between_pairs(work_a, roots_a, roots_b)
        self._pair(roots_a, roots_b, partners)

    def _pair(self, roots_a: Ints, roots_b: Ints, partners: Ints) -> None:
        left, right = roots_a[partners >= 0], roots_b[partners[partners >= 0]]
        self.forward[left], self.backward[right] = right, left

    def _between_pairs(self, thread_a: Ints, roots_a: Ints, roots_b: Ints) -> Ints:
        """An alignment of these roots in which partners follow the same pair."""
        left = thread_a[self.forward[thread_a] >= 0]

        def keys(run: Behaviour, roots: Ints, paired: Ints) -> list[Ints]:
            place = scramble(np.searchsorted(paired, roots))
            return [place + run.gist[roots], place + run.topic[roots]]

        return align(keys(self.a, roots_a, left), keys(self.b, roots_b, self.forward[left]))

    def _best_alignment(self, roots_a: Ints, roots_b: Ints) -> Ints:
        """By the calls themselves; what lies inside them only picks among equally good ways."""
        a, b = self.a, self.b
        keys_a = [key[roots_a] for key in (a.whole, a.gist, a.topic)]
        keys_b = [key[roots_b] for key in (b.whole, b.gist, b.topic)]
        plain = align(keys_a[1:], keys_b[1:])

        def merit(partners: Ints) -> tuple[int, int]:
            paired = partners >= 0
            return int(paired.sum()), int((keys_a[0][paired] == keys_b[0][partners[paired]]).sum())

        pairs, equal = merit(plain)
        if equal == pairs or np.array_equal(keys_a[1], keys_b[1]):
            return plain
        return max(plain, align(keys_a, keys_b), key=merit)

    def _is_raced_for(self, root: int) -> bool:
        """Such as building a kernel, which falls to the thread that first needs it."""
        return not self.a.is_work[root] and int(self.a.topic[root]) in self._common_topics

    @cached_property
    def _common_topics(self) -> set[int]:
        """Those that more than one thread has, in one run or over the two."""
        owners = defaultdict(set)
        for number, sides in enumerate(self._threads):
            for run, roots in zip((self.a, self.b), sides, strict=True):
                for topic in np.unique(run.topic[roots]).tolist():
                    owners[topic].add(number)
        return {topic for topic, numbers in owners.items() if len(numbers) > 1}

    def _follow_moves(self) -> None:
        """Pair the roots that another thread happened to make, as in a pool of workers."""
        a, b = self.a, self.b
        loose_a, loose_b = defaultdict(list), defaultdict(list)
        for before, after, thread, _ in self.mismatches:
            if None not in (before, after) and a.gist[before] == b.gist[after]:
                continue
            if before is not None and not a.may_wait[before]:
                loose_a[int(a.gist[before])].append((before, thread))
            if after is not None and not b.may_wait[after]:
                loose_b[int(b.gist[after])].append((after, thread))

        moved: list[Mismatch] = []
        taken_a, taken_b = set(), set()
        for number, in_a in loose_a.items():
            in_b = loose_b[number]
            threads = [[thread for _, thread in side] for side in (in_a, in_b)]
            # Within one thread another order is a difference, unless threads race for the call.
            if not (migrated(*threads) or (in_b and self._is_raced_for(in_a[0][0]))):
                continue
            for (before, _), (after, _) in zip(sorted(in_a), sorted(in_b), strict=False):
                taken_a.add(before)
                taken_b.add(after)
                self.forward[before], self.backward[after] = after, before
                if a.whole[before] != b.whole[after]:
                    moved.append(Mismatch(before, after, ANY_THREAD - 1 - len(moved)))
        rest = (
            m._replace(
                before=None if m.before in taken_a else m.before,
                after=None if m.after in taken_b else m.after,
            )
            for m in self.mismatches
        )
        self.mismatches = [m for m in rest if (m.before, m.after) != (None, None)] + moved


def _lone(
    roots: Ints, paired: Ints, partners: Ints, drop_tail: bool
) -> Iterator[tuple[int, int | None]]:
    """Each root that is not `paired`, and the partner of the next one that is."""
    lone = np.setdiff1d(roots, paired, assume_unique=True)
    for root, place in zip(lone.tolist(), np.searchsorted(paired, lone).tolist(), strict=True):
        if place < len(partners):
            yield root, int(partners[place])
        elif not drop_tail:
            yield root, None


def _mark(run: Behaviour, thread: Ints) -> Ints:
    """What tells a thread from others: the work that it gives the device, if any."""
    work = thread[run.is_work[thread]]
    return run.gist[work if len(work) else thread]

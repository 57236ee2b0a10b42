"""Which outermost call of one run is which of the other."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from callproof.differ.alignment import align, match_unordered
from callproof.differ.behaviour import Behaviour
from callproof.differ.compact import Id, Numbers, parts, signed
from callproof.differ.mismatches import ANY_THREAD, Mismatches, stacked, table
from callproof.differ.threads import migrated, pair_threads, tally
from callproof.trace import Bools, Ints


class Pairing:
    def __init__(self, a: Behaviour, b: Behaviour) -> None:
        self.a, self.b = a, b
        self.forward: Numbers = np.full(len(a.trace), -1, Id)
        """For each root of the first run, its partner in the second, or -1."""
        self.backward: Numbers = np.full(len(b.trace), -1, Id)

        threads_a, threads_b = a.threads, b.threads
        pairs = pair_threads([_mark(a, t) for t in threads_a], [_mark(b, t) for t in threads_b])
        none = np.empty(0, dtype=Id)
        self._threads = [
            (none if i is None else threads_a[i], none if j is None else threads_b[j])
            for i, j in pairs
        ]
        self.mismatches = stacked(self._line_up(n, *sides) for n, sides in enumerate(self._threads))
        if len(pairs) > 1:
            self._follow_moves()
        if not (a.trace.gaps or b.trace.gaps):
            self._pair_floating()

    def _pair_floating(self) -> None:
        """These count by their number, wherever they are."""
        a, b = self.a, self.b
        roots_a, roots_b = a.floating, b.floating
        self._pair(roots_a, roots_b, match_unordered(a.whole[roots_a], b.whole[roots_b]))
        roots_a, roots_b = roots_a[self.forward[roots_a] < 0], roots_b[self.backward[roots_b] < 0]
        for key_a, key_b in ((a.gist, b.gist), (a.topic, b.topic)):
            rest_a, rest_b = roots_a[self.forward[roots_a] < 0], roots_b[self.backward[roots_b] < 0]
            self._pair(rest_a, rest_b, match_unordered(key_a[rest_a], key_b[rest_b]))
        unequal = table(roots_a, self.forward[roots_a], ANY_THREAD)
        added = table(-1, roots_b[self.backward[roots_b] < 0], ANY_THREAD)
        self.mismatches = stacked([self.mismatches, unequal, added])

    def _line_up(self, thread: int, roots_a: Numbers, roots_b: Numbers) -> Mismatches:
        a, b = self.a, self.b
        # Past a gap in one trace, the other's calls are not known to be missing from it.
        if a.trace.gaps:
            roots_a = roots_a[:-1]
            roots_b = roots_b[: len(roots_a)]
        if b.trace.gaps:
            roots_b = roots_b[:-1]
            roots_a = roots_a[: len(roots_b)]
        # A wait may come and go with timing, so it must not pull the other calls out of line.
        self._pair_firm(roots_a[~a.may_wait[roots_a]], roots_b[~b.may_wait[roots_b]])
        self._pair_between(roots_a, roots_a[a.may_wait[roots_a]], roots_b[b.may_wait[roots_b]])
        left = roots_a[self.forward[roots_a] >= 0]
        right = self.forward[left]
        unequal = a.whole[left] != b.whole[right]
        cut = bool(a.trace.gaps or b.trace.gaps)
        gone, next_b = _lone(roots_a[self.forward[roots_a] < 0], left, right, cut)
        come, next_a = _lone(roots_b[self.backward[roots_b] < 0], right, left, cut)
        changed = table(left[unequal], right[unequal], thread)
        return stacked([changed, table(gone, -1, thread, next_b), table(-1, come, thread, next_a)])

    def _pair_firm(self, roots_a: Numbers, roots_b: Numbers) -> None:
        """Matching a long run of set-up calls must not come at the cost of the device's work."""
        partners = self._best_alignment(roots_a, roots_b)
        is_work_a, is_work_b = self.a.is_work[roots_a], self.b.is_work[roots_b]
        paired_work = np.count_nonzero((partners >= 0) & is_work_a)
        self._pair(roots_a, roots_b, partners)
        if paired_work == min(np.count_nonzero(is_work_a), np.count_nonzero(is_work_b)):
            return
        del partners  # the next alignment needs the room
        of_work = self._best_alignment(roots_a[is_work_a], roots_b[is_work_b])
        if np.count_nonzero(of_work >= 0) > paired_work:
            self.forward[roots_a], self.backward[roots_b] = -1, -1
            self._pair(roots_a[is_work_a], roots_b[is_work_b], of_work)
            self._pair_between(roots_a, roots_a[~is_work_a], roots_b[~is_work_b])

    def _pair(self, roots_a: Numbers, roots_b: Numbers, partners: Numbers) -> None:
        for part in parts(len(partners)):
            paired = partners[part] >= 0
            left, right = roots_a[part][paired], roots_b[partners[part][paired]]
            self.forward[left], self.backward[right] = right, left

    def _pair_between(self, thread_a: Numbers, roots_a: Numbers, roots_b: Numbers) -> None:
        """Line up these roots so that partners follow the same pair of their thread."""
        left = thread_a[self.forward[thread_a] >= 0]
        places_a = left.searchsorted(roots_a).astype(Id)
        places_b = self.forward[left].searchsorted(roots_b).astype(Id)
        keys_a, keys_b = [], []
        for key_a, key_b in ((self.a.gist, self.b.gist), (self.a.topic, self.b.topic)):
            own_a, own_b = key_a[roots_a], key_b[roots_b]
            kinds = 1 + int(max(own_a.max(initial=0), own_b.max(initial=0)))
            type_ = signed((len(left) + 1) * kinds)
            keys_a.append(places_a.astype(type_) * kinds + own_a)
            keys_b.append(places_b.astype(type_) * kinds + own_b)
        del left, places_a, places_b  # the alignment needs the room
        self._pair(roots_a, roots_b, align(keys_a, keys_b))

    def _best_alignment(self, roots_a: Numbers, roots_b: Numbers) -> Numbers:
        """By the calls themselves; what lies inside them only picks among equally good ways."""
        a, b = self.a, self.b
        keys_a = [a.gist[roots_a], a.topic[roots_a]]
        keys_b = [b.gist[roots_b], b.topic[roots_b]]
        plain = align(keys_a, keys_b)

        def merit(partners: Numbers) -> tuple[int, int]:
            pairs = equal = 0
            for part in parts(len(partners)):
                paired = partners[part] >= 0
                left, right = roots_a[part][paired], roots_b[partners[part][paired]]
                pairs += len(left)
                equal += int(np.count_nonzero(a.whole[left] == b.whole[right]))
            return pairs, equal

        pairs, equal = merit(plain)
        if equal == pairs or np.array_equal(keys_a[0], keys_b[0]):
            return plain
        strict = align([a.whole[roots_a], *keys_a], [b.whole[roots_b], *keys_b])
        return max(plain, strict, key=merit)

    def _is_raced_for(self, root: int) -> bool:
        """Such as building a kernel, which falls to the thread that first needs it."""
        return not self.a.is_work[root] and int(self.a.topic[root]) in self._common_topics

    @cached_property
    def _common_topics(self) -> set[int]:
        """Those that more than one thread has, in one run or over the two."""
        owners = defaultdict(set)
        for number, sides in enumerate(self._threads):
            for run, roots in zip((self.a, self.b), sides, strict=True):
                for topic in tally(run.topic[roots]):
                    owners[topic].add(number)
        return {topic for topic, numbers in owners.items() if len(numbers) > 1}

    def _follow_moves(self) -> None:
        """Pair the roots that another thread happened to make, as in a pool of workers."""
        a, b = self.a, self.b
        before, after, thread = (self.mismatches[it] for it in ("before", "after", "thread"))
        apart = a.gist[before] != b.gist[after]
        loose_a, loose_b = _by_gist(a, before, apart), _by_gist(b, after, apart)
        moved = []
        for number, in_a in loose_a.items():
            if (in_b := loose_b.get(number)) is None:
                continue
            # Within one thread another order is a difference, unless threads race for the call.
            moves = migrated(tally(thread[in_a]), tally(thread[in_b]))
            if not (moves or self._is_raced_for(before[in_a[0]])):
                continue
            count = min(len(in_a), len(in_b))
            in_a, in_b = in_a[before[in_a].argsort()[:count]], in_b[after[in_b].argsort()[:count]]
            left, right = before[in_a], after[in_b]
            before[in_a], after[in_b] = -1, -1
            self.forward[left], self.backward[right] = right, left
            moved.append(table(left, right, ANY_THREAD)[a.whole[left] != b.whole[right]])
        across = stacked(moved)
        across["thread"] -= 1 + np.arange(len(across))
        self.mismatches = stacked([self.mismatches[(before >= 0) | (after >= 0)], across])


def _by_gist(run: Behaviour, roots: Numbers, wanted: Bools) -> dict[int, Ints]:
    """The places of those that are there and are no waits, by their gists as they first appear."""
    rows = np.flatnonzero(wanted & (roots >= 0))
    rows = rows[~run.may_wait[roots[rows]]]
    rows = rows[np.argsort(run.gist[roots[rows]], kind="stable")]
    alike = np.split(rows, np.flatnonzero(np.diff(run.gist[roots[rows]])) + 1) if len(rows) else []
    return {int(run.gist[roots[it[0]]]): it for it in sorted(alike, key=lambda it: it[0])}


def _lone(
    lone: Numbers, paired: Numbers, partners: Numbers, drop_tail: bool
) -> tuple[Numbers, Numbers]:
    """Those that count, and for each the partner of the next root that is `paired`, or -1."""
    following = np.append(partners, Id(-1))[paired.searchsorted(lone)]
    kept = following >= 0 if drop_tail else slice(None)
    return lone[kept], following[kept]


def _mark(run: Behaviour, thread: Numbers) -> Numbers:
    """What tells a thread from others: the work that it gives the device, if any."""
    work = thread[run.is_work[thread]]
    gists: Numbers = run.gist[work if len(work) else thread]
    return gists

"""What one run did: the calls that count, as numbers that two runs can be compared by."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np

from callproof.differ.call_bits import LEFT_OUT, CallBit, CallBits, levels
from callproof.differ.compact import Id, Lookup, Narrow, Numbers, all_ids, parts
from callproof.differ.handle_labels import HandleLabels
from callproof.differ.options import Options
from callproof.differ.signatures import Signature, Signatures, Signer
from callproof.errors import CallproofError
from callproof.trace import Ints, Trace, joined, scramble


class Behaviour:
    """A root is an outermost call that counts. It stands for itself and all that counts in it.

    The trace is read a block at a time, and 10 to 20 bytes stay of each call.
    """

    def __init__(
        self,
        trace: Trace,
        options: Options,
        signatures: Signatures,
        hidden: Callable[[str, str], bool],
    ) -> None:
        if len(trace) >= np.iinfo(Id).max:
            raise CallproofError(
                f"{trace.path} has too many calls to compare", "Record a shorter run."
            )
        self.trace, self._signatures = trace, signatures
        self.bits = bits = CallBits(trace, options, hidden)
        self.is_poll = bits.having(CallBit.POLL)
        self.may_wait = bits.having(CallBit.POLL | CallBit.WAIT)
        self.ends_batch = bits.having(CallBit.ENDS_BATCH)
        self.is_work = bits.having(CallBit.SCHEDULES, but_not=CallBit.POLL | CallBit.WAIT)

        self.thread = Narrow(len(trace))
        self._into_root = Narrow(len(trace))
        self.signature = Narrow(len(trace))
        """For each call that counts, its function, arguments and result."""
        self.whole = Narrow(len(trace))
        """For each root, a number for its signature and those inside it."""
        self.counted = 0
        self.totals: Counter[str] = Counter()
        """How many roots each function has."""
        self.cache_fills: dict[int, int] = {}
        """How many objects an adapter caches is timing: of each kind, the first call to make it."""

        labels = HandleLabels(trace, signatures.kernel_names)
        signer = Signer(signatures, trace, labels)
        roots, self._inner = self._read(signer, Signer(signatures, trace, labels, True))
        self.samples = joined(signer.samples)
        """In order, the first of each lot of like calls that count."""
        self.threads: list[Numbers] = []
        """The roots of each thread that has any, bar those that float."""
        floating, floats = [], bits.having(CallBit.FLOATS)
        for thread in sorted(roots):
            own = all_ids(roots.pop(thread))
            for part in parts(len(own)):
                self.whole[own[part]] = signatures.of_digests(self._digests(own[part]))
            floating.append(own[floats[own]])
            self.threads += [own[~floats[own]]] if len(floating[-1]) < len(own) else []
        self.floating = all_ids(floating)

    @cached_property
    def gist(self) -> Lookup:
        """Calls are lined up without their wait lists, whose lengths vary with timing."""
        return Lookup(self._signatures.coarsen(Signature.but_for_waits), self.signature)

    @cached_property
    def topic(self) -> Lookup:
        """Calls with one topic may be the same call, changed."""
        return Lookup(self._signatures.coarsen(lambda it: (it.name, it.question)), self.signature)

    @cached_property
    def blocks(self) -> Lookup:
        return Lookup(self._signatures.having(lambda it: it.blocks), self.signature)

    def root(self, call: int) -> int:
        """The root that it lies in, or -1."""
        into = int(self._into_root[call])
        return -1 if into < 0 else call - into

    def roots(self, calls: Numbers) -> Ints:
        """As `root`, for many."""
        into = self._into_root[calls].astype(np.int64)
        return np.where(into < 0, -1, calls - into)

    def family(self, root: int | None) -> Ints:
        """The root, and the calls inside it that count."""
        return np.empty(0, np.int64) if root is None else np.append(root, self._inside(root, root))

    def _inside(self, first: int, last: int) -> Numbers:
        """The calls that count in these two roots of one thread, and in those between."""
        inner = self._inner[int(self.thread[first])]
        low, high = (bisect_left(inner.data, it, key=self.root) for it in (first, last + 1))
        return inner[low:high]

    def _read(
        self, signer: Signer, as_cache: Signer
    ) -> tuple[dict[int, list[Numbers]], dict[int, Numbers]]:
        """By thread: the roots of each block, and all other calls that count."""
        trace = self.trace
        roots, inner = (defaultdict[int, list[Numbers]](list) for _ in range(2))
        cached = self.bits.having(CallBit.CACHED, but_not=LEFT_OUT)
        makes = self.bits.having(CallBit.MAKES)
        for ids in trace.batches():
            self.thread[ids] = trace.thread[ids]
            counted = self.bits.counted(ids)
            self.counted += len(counted)
            self.signature[counted] = signer.number(counted)
            self._into_root[counted] = np.zeros(len(counted), np.int8)
            for level, parents in levels(trace, ids):
                outer = self.roots(parents)
                self._into_root[level[outer >= 0]] = (level - outer)[outer >= 0]
            is_root = self._into_root[counted] == 0
            for by_thread, calls in ((roots, counted[is_root]), (inner, counted[~is_root])):
                for own in trace.by_thread(calls):
                    by_thread[trace.thread.item(own[0])].append(own.astype(Id))
            self.totals += by_name(trace, counted[is_root])
            fills = ids[cached[ids] & makes[ids]]
            for kind, call in zip(as_cache.number(fills).tolist(), fills.tolist(), strict=True):
                self.cache_fills.setdefault(kind, call)
        return roots, {thread: all_ids(inner.pop(thread, ())) for thread in roots}

    def _digests(self, roots: Numbers) -> Ints:
        """For these roots, which follow each other in a thread. The order inside each matters."""
        inner = self._inside(int(roots[0]), int(roots[-1]))
        starts = inner.searchsorted(roots)
        digests = self._terms(roots, np.zeros(len(roots), np.int64))
        for part in parts(len(inner)):
            owners = roots.searchsorted(inner[part]) - 1
            places = np.arange(part.start, part.stop) - starts[owners] + 1
            np.add.at(digests, owners, self._terms(inner[part], places))
        return digests

    def _terms(self, calls: Numbers, places: Ints) -> Ints:
        return scramble(scramble(self.signature[calls].astype(np.int64) + 1) + places)


def by_name(trace: Trace, ids: Ints) -> Counter[str]:
    """How many of these calls each function has."""
    counts, found = np.bincount(trace.function[ids]), Counter[str]()
    for index in np.flatnonzero(counts).tolist():
        found[trace.functions[index].name] += int(counts[index])
    return found

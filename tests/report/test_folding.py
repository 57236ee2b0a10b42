import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.report.text import folding
from callproof.report.text.folding import Fold, Foldables, Folder, Pause, Rank

RANKS = {"q": Rank.QUERY, "r": Rank.CLEANUP}


class Letters:
    """Calls to fold, in blocks of one size."""

    def __init__(self, letters, size):
        signatures = np.array([ord(letter) for letter in letters], np.int64)
        ranks = np.array([RANKS.get(letter, Rank.WORK) for letter in letters], np.int8)
        self.read, self.size = Foldables(np.arange(len(letters)), signatures, ranks).within, size

    def parts(self, within):
        while within:
            yield (part := within[: self.size - within.start % self.size])
            within = within[len(part) :]


def folded(letters, size=1000):
    items = Folder(Letters(letters, size)).fold(range(len(letters)))
    return [it for it in items if not isinstance(it, Pause)]


def spelt(letters):
    return "".join(
        f"[{it.rounds}]" if isinstance(it, Fold) else letters[it] for it in folded(letters)
    )


def test_loops():
    assert spelt("ab" * 5) == "ab" * 5
    assert spelt("x" + "ab" * 6 + "ay") == "xab[4]abay"
    assert spelt(("x" + "a" * 9) * 50_000) == "xa[7]a[49998]xa[7]a"


def test_rounds_may_differ_in_polls_and_cleanup_but_not_in_work():
    assert spelt("".join("a" + "q" * n + "r" * (n % 2) + "b" for n in range(8))) == "ab[6]aq[5]qrb"
    assert spelt("ab" * 6 + "X" + "ab" * 6) == "ab[4]abXab[4]ab"


def test_a_loop_is_found_far_into_calls_that_do_not_repeat():
    distinct = "".join(chr(0x100 + n) for n in range(7300))
    assert spelt(distinct + "abc" * 9) == distinct + "abc[7]abc"


def test_rounds_longer_than_the_lookahead_fold_once_the_listing_is_under_way(monkeypatch):
    monkeypatch.setattr(folding, "LOOKAHEAD", 1000)
    assert spelt(("a" + "q" * 2000) * 50) == "aq[1998]q" * 2 + "[47]aq[1998]q"


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.text("abcqr", max_size=4), st.integers(1, 9)), max_size=6))
def test_each_call_is_accounted_for_once_and_no_kind_of_work_is_hidden(runs):
    letters = "".join(text * times for text, times in runs)
    items = folded(letters)
    accounted = [call for it in items for call in (it.hidden if isinstance(it, Fold) else [it])]
    assert accounted == list(range(len(letters)))
    assert {letters[it] for it in items if not isinstance(it, Fold)} >= set(letters) - set(RANKS)
    assert folded(letters, size=1) == folded(letters, size=7) == items

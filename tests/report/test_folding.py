import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof.report.text.folding import Fold, Folder, Rank

RANKS = {"q": Rank.QUERY, "r": Rank.CLEANUP}


def folded(letters):
    folder = Folder(
        np.array([ord(letter) for letter in letters], np.int64),
        np.array([RANKS.get(letter, Rank.WORK) for letter in letters], np.int8),
    )
    return list(folder.fold(np.arange(len(letters))))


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


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.tuples(st.text("abcqr", max_size=4), st.integers(1, 9)), max_size=6))
def test_each_call_is_accounted_for_once_and_no_kind_of_work_is_hidden(runs):
    letters = "".join(text * times for text, times in runs)
    items = folded(letters)
    accounted = [call for it in items for call in (it.calls if isinstance(it, Fold) else [it])]
    assert accounted == list(range(len(letters)))
    assert {letters[it] for it in items if not isinstance(it, Fold)} >= set(letters) - set(RANKS)

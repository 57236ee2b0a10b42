"""What counts as other output."""

import pytest

from callproof.differ.output import changed_lines
from callproof.regex import Regex

TIMED = ["sum 42 in 0.13 s\n", "sum 42 in 0.2 s\n", "sum 42 in 0.13 s\n"]


@pytest.mark.parametrize(
    ("saved", "new", "masks", "expected"),
    [
        (["a\n42\n"], "a\n43\n", [], ["line 2: 42 -> 43"]),
        (["a\nb\n"], "a\nnew\nb\n", [], ["line 2: (absent) -> new"]),
        (["a\nb\n"], "", [], ["line 1: a -> (absent)", "line 2: b -> (absent)"]),
        ([""], "a", [], ["line 1: (absent) -> a"]),
        (["a\nb\n"], "b\na\n", [], 2),
        (["a b\n"], "a  b\n", [], 1),
        (TIMED[:1], "sum 42 in 9 s\n", [], 1),
        (TIMED[:1], "sum 42 in 9 s\n", [r"in [\d.]+ s"], []),
        (TIMED[:1], "sum 43 in 9 s\n", [r"in [\d.]+ s"], 1),
        (["a\n"], "log: x\na\n", ["^log:.*", "y*"], []),
        (TIMED, "sum 42 in 1e-3 s\n", [], []),
        (TIMED, "sum 43 in 0.2 s\n", [], 1),
        (TIMED, "sum 42 in nan s\n", [], 1),
        (TIMED, "", [], 1),
        (["t=12ms ok\n", "t=9ms ok\n"], "t=110ms ok\n", [], []),
        (["at 0x7f01 ok\n", "at 0x7fab ok\n"], "at 0x55de ok\n", [], []),
        (["on Mon 9 ok\n", "on Mon 8:1 ok\n"], "on Mon 10:2:3 ok\n", [], []),
        (["on Mon 9 ok\n", "on Mon 9:1 ok\n"], "on Mon 9 bad\n", [], 1),
        (["a\nb\nc\n", "b\na\nc\n"], "c\nb\na\n", [], []),
        (["a\nb\nc\n", "b\na\nc\n"], "c\nb\nd\n", [], 2),
        (["done\n", "retry 1\ndone\n"], "retry 1\nretry 2\ndone\n", [], []),
        (["done\n", "retry 1\ndone\n"], "failed\ndone\n", [], 1),
    ],
)
def test_lines(saved, new, masks, expected):
    lines = changed_lines(saved, new, list(map(Regex, masks))).lines
    assert (len(lines) if isinstance(expected, int) else list(map(str, lines))) == expected

"""Makes two threads take turns in a given order."""

from concurrent.futures import ThreadPoolExecutor


def in_turns(turns, act):
    """Each letter of `turns` is passed to `act`: `a` and `A` on one thread, the rest on another."""
    with ThreadPoolExecutor(1) as first, ThreadPoolExecutor(1) as second:
        for turn in turns:
            (first if turn in "aA" else second).submit(act, turn).result()

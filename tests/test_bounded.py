from callproof.bounded import BoundedCache


def test_a_full_cache_starts_afresh_with_the_new_entry():
    cache = BoundedCache(2)
    assert [cache.keep(it, it.upper()) for it in "ab"] == ["A", "B"]
    assert cache == {"a": "A", "b": "B"}
    cache.keep("c", "C")
    assert cache == {"c": "C"}

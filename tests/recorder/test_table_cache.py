"""The cache of compiled tables is never trusted, and mends itself."""

import pytest

from callproof.recorder.table_cache import cached_tables
from callproof.recorder.tables import ApiTable

TABLES = [ApiTable("ze", "1", ["zeInit"], b"offsets" * 100)]


@pytest.mark.parametrize(
    "damage",
    [
        lambda file: file.write_bytes(b""),
        lambda file: file.write_bytes(file.read_bytes()[:-50]),
        lambda file: file.write_bytes(file.read_bytes().replace(b"offsets", b"garbage", 1)),
        lambda file: file.unlink(),
    ],
    ids=["empty", "cut off", "changed", "gone"],
)
def test_a_damaged_file_is_replaced(monkeypatch, tmp_path, damage):
    monkeypatch.setenv("CALLPROOF_CACHE", str(tmp_path))
    cached_tables(lambda: TABLES)
    (file,) = tmp_path.glob("plans/[!.]*/*")
    damage(file)
    assert cached_tables(lambda: TABLES) == cached_tables(lambda: TABLES) == TABLES
    assert cached_tables(lambda: pytest.fail("compiled again")) == TABLES

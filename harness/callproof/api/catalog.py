"""The models that ship in `data/`, which `tools/derive_model` writes."""

import functools
import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from callproof.api import codec
from callproof.api.codec import Json
from callproof.api.model import Api
from callproof.api.semantics.lookup import annotate, name_object
from callproof.errors import CallproofError

DATA = Path(__file__).with_name("data")
UR_RELEASES = tuple(sorted(path.stem.removeprefix("ur-") for path in DATA.glob("ur-2*.json")))
CUSTOM_RELEASE = "custom"

_Item = TypeVar("_Item")


def load(name: str, release: str | None = None) -> Api:
    """The model of `ur`, `ze` or `cl`. Only UR has releases; None is the newest."""
    if name != "ur":
        return _load(name, None)
    if release not in (None, *UR_RELEASES):
        raise CallproofError(
            f"callproof has no model of UR {release}", f"It knows {', '.join(UR_RELEASES)}."
        )
    return _load(name, release or UR_RELEASES[-1])


def every_api() -> tuple[Api, ...]:
    return (*(load("ur", release) for release in UR_RELEASES), load("ze"), load("cl"))


def header_digest(text: bytes) -> int:
    """64-bit FNV-1a, as the tracer computes it."""
    digest = 0xCBF29CE484222325
    for byte in text:
        digest = (digest ^ byte) * 0x100000001B3 % 2**64
    return digest


@functools.cache
def ur_header_digests() -> Mapping[int, str]:
    """From the digest of each published `ur_api.h` to the release whose model fits it."""
    return {int(digest, 16): release for digest, release in read("ur-headers").items()}


def parse_ur_header(path: str | Path) -> Api:
    """The model of someone's own build of UR. Its release is `custom`."""
    from callproof.api.headers import ur  # pycparser is slow to import, and absent in the build

    if not Path(path).is_file():
        raise CallproofError(f"there is no file {path}", "Name the ur_api.h of your build of UR.")
    try:
        api = codec.decode(codec.encode(ur.model(ur.declarations(Path(path)), CUSTOM_RELEASE)))
    except (ValueError, LookupError, AttributeError) as error:
        problem = f"it does not define {error}" if isinstance(error, KeyError) else error
        raise CallproofError(
            f"cannot read {path} as UR's API header: {problem}",
            "Name the ur_api.h of your build of UR.",
        ) from error
    return replace(
        api,
        functions={name: annotate("ur", it) for name, it in api.functions.items()},
        types={name: name_object(it) for name, it in api.types.items()},
    )


def read(stem: str) -> Json:
    document: Json = json.loads((DATA / f"{stem}.json").read_bytes())
    return document


@functools.cache
def ur_document(release: str) -> Json:
    """The oldest release is stored whole, each later one as a JSON merge patch (RFC 7386)."""
    position = UR_RELEASES.index(release)
    stored = read(f"ur-{release}")
    return _patched(ur_document(UR_RELEASES[position - 1]), stored) if position else stored


@functools.cache
def _load(name: str, release: str | None) -> Api:
    document = ur_document(release) if release else read(name)
    status = document["status"]
    functions = _Lazy(
        document["functions"],
        lambda key, it: annotate(name, codec.decode_function(key, it, status)),
    )
    types = _Lazy(document["types"], lambda key, it: name_object(codec.decode_type(key, it)))
    return codec.assemble(document, functions, types)


def _patched(base: Json, patch: Json) -> Json:
    result = dict(base)
    for key, value in patch.items():
        if value is None:
            del result[key]
        else:
            result[key] = _patched(base.get(key, {}), value) if isinstance(value, dict) else value
    return result


class _Lazy(Mapping[str, _Item]):
    """Decodes each record at its first use: most commands need a few dozen of thousands."""

    def __init__(self, records: Json, decode: Callable[[str, Json], _Item]) -> None:
        self._records = records
        self._decode = decode
        self._decoded: dict[str, _Item] = {}

    def __getitem__(self, name: str) -> _Item:
        if name not in self._decoded:
            self._decoded[name] = self._decode(name, self._records[name])
        return self._decoded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._records

    def __iter__(self) -> Iterator[str]:
        return iter(self._records)

    def __len__(self) -> int:
        return len(self._records)

"""Which bytes of an output are the call's answer. The rest is the workload's, and is not stored."""

import re
from collections.abc import Iterator
from enum import IntEnum

from callproof.api.model import Api, Member, Type
from callproof.trace.layout import size_of

_EXTENTS = {
    r"_(MAX_WORK_ITEM_SIZES|MAX_WORK_GROUPS_3D|GLOBAL_WORK_SIZE|COMPILE_\w*WORK_GROUP_SIZE)$": 3,
    r"_LOCAL_SIZE_FOR_SUB_GROUP_COUNT$": 3,
    r"_ACCELERATION_PROPERTIES_": 6,
    r"_LUID$": 8,
    r"_UUID$": 16,
}
"""The queries whose answer is an array of a known length, which the model does not keep."""

USED_ELEMENTS = {"subGroupSizes": "numSubGroupSizes", "table": "numPoints"}
"""The arrays within structs of which another field counts the elements in use."""


class AnswerShape(IntEnum):
    FIXED = 0
    TEXT = 1
    ARRAY = 2


def shapes(api: Api, queries: Type) -> Iterator[tuple[int, AnswerShape, int]]:
    """For each query in order: its answer's shape, and the size of that or of one element."""
    extents = {
        query: extent
        for pattern, extent in _EXTENTS.items()
        for name, query in queries.values.items()
        if re.search(pattern, name)
    }
    for query, answer in sorted(queries.answers.items()):
        size = size_of(api, Member("", answer.removesuffix("[]")))
        if answer == "char[]":
            yield query, AnswerShape.TEXT, size
        elif not answer.endswith("[]"):
            yield query, AnswerShape.FIXED, size
        elif query in extents:
            yield query, AnswerShape.FIXED, size * extents[query]
        else:
            yield query, AnswerShape.ARRAY, size


def padding(api: Api, struct: Type) -> Iterator[tuple[int, int]]:
    """The offset and size of each hole between and behind its fields."""
    starts = [*(field.offset for field in struct.fields[1:]), struct.size]
    for field, following in zip(struct.fields, starts, strict=True):
        end = field.offset + size_of(api, field) * (field.extent or 1)
        if end < following:
            yield end, following - end

from typing import Self


class Handle(int):
    """The address of an API object, with the name of its C type."""

    type: str

    def __new__(cls, value: int, type: str = "") -> Self:
        handle = super().__new__(cls, value)
        handle.type = type
        return handle

    def __repr__(self) -> str:
        return hex(self)

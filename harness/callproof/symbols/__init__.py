"""Addresses as functions, files and lines, and which of those are the user's own."""

from callproof.symbols.frames import (
    NOT_RECORDED,
    Backtrace,
    Frame,
    Owner,
    adapter_frame,
    user_frame,
)
from callproof.symbols.owners import python_frame
from callproof.symbols.resolving import CodeAddress, frames_at

__all__ = [
    "NOT_RECORDED",
    "Backtrace",
    "CodeAddress",
    "Frame",
    "Owner",
    "adapter_frame",
    "frames_at",
    "python_frame",
    "user_frame",
]

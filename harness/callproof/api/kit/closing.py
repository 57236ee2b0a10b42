"""What `with` does for the kit's devices."""

from abc import ABC, abstractmethod
from typing import Self


class Closing(ABC):
    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:  # after a failure, work may still be pending
            self.close()

    @abstractmethod
    def close(self) -> None: ...

"""The one small interface that a place to keep objects must offer."""

from typing import Protocol


class Backend(Protocol):
    """Keys are `/`-separated. A failure is a `StoreError`."""

    def get(self, key: str) -> bytes | None: ...

    def exists(self, key: str) -> bool: ...

    def put(self, key: str, data: bytes, *, replace: bool = False) -> bool:
        """Writes all of it or nothing. False when the key is taken and `replace` is off."""

    def keys(self, prefix: str) -> list[str]:
        """Every key under a prefix that ends in `/`, sorted."""

    def delete(self, key: str) -> None: ...


class MemoryBackend:
    """For evaluations whose record nobody wants, such as simulations."""

    def __init__(self) -> None:
        self._objects: dict[str, bytes] = {}

    def get(self, key: str) -> bytes | None:
        return self._objects.get(key)

    def exists(self, key: str) -> bool:
        return key in self._objects

    def put(self, key: str, data: bytes, *, replace: bool = False) -> bool:
        if key in self._objects and not replace:
            return False
        self._objects[key] = data
        return True

    def keys(self, prefix: str) -> list[str]:
        return sorted(key for key in self._objects if key.startswith(prefix))

    def delete(self, key: str) -> None:
        self._objects.pop(key, None)

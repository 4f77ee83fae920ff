"""Named pieces of code that a setting chooses between, such as scores or networks."""

import inspect
import pkgutil
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from harness.errors import HarnessError

Code = str | Callable[..., Any]
"""A function or class, or its address "package.module:name", which spares planning the import."""

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


def load(code: Code) -> Callable[..., Any]:
    return pkgutil.resolve_name(code) if isinstance(code, str) else code


class Registry(Mapping[str, T]):
    """Built-in entries and those of the current study's plugins. As a decorator, it adds one."""

    _all: ClassVar[list["Registry[Any]"]] = []

    def __init__(self, kind: str, built_in: Mapping[str, T]) -> None:
        self.kind = kind
        self.built_in = dict(built_in)
        self._entries = dict(built_in)
        self._all.append(self)

    def __call__(self: "Registry[Code]", function: F) -> F:
        self.add(function.__name__, function)
        return function

    def add(self, name: str, entry: T) -> None:
        if name in self._entries:
            raise HarnessError(f"there is already a {self.kind} named {name!r}")
        self._entries[name] = entry

    @classmethod
    def forget_plugins(cls) -> None:
        """Keep one study's plugins out of the next study that this process loads."""
        for registry in cls._all:
            registry._entries = dict(registry.built_in)

    def __getitem__(self, name: str) -> T:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@dataclass(frozen=True)
class Component:
    """The code that a setting chose. It is called like the code itself, and names itself in errors."""

    kind: str
    name: str
    code: Code

    def __call__(self, *arguments: Any) -> Any:
        return load(self.code)(*arguments)

    def fault(self, cause: str) -> HarnessError:
        where = "" if isinstance(self.code, str) else f" ({source_file(self.code).name})"
        return HarnessError(f"{self.kind} {self.name!r}{where} {cause}")


def source_file(function: Callable[..., Any]) -> Path:
    return Path(inspect.getfile(inspect.unwrap(function)))

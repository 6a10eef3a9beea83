"""What plans and expressions share: identity by content, size limits and traversal."""

from __future__ import annotations

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

_T = TypeVar("_T")


@dataclass_transform(frozen_default=True, eq_default=False, field_specifiers=(dataclasses.field,))
def node(cls: type[_T]) -> type[_T]:
    made: Any = dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
    made.content_fields = tuple(field.name for field in dataclasses.fields(made) if field.compare)
    return cls


class Node:
    """Nodes with the same content are equal. A field declared with `compare=False`, such as a place, is not content."""

    content_fields: ClassVar[tuple[str, ...]]
    # Set once, from the children's, so that no question about a node has to walk a tree.
    digest: bytes
    children: tuple[Node, ...]
    depth: int
    # How often it reads a table, once shared parts are written out.
    reads: int
    # The most joins that a row passes through.
    joins: int
    parameters: frozenset[Any]
    own_reads = 0
    own_joins = 0
    needs_lifting: bool

    def __post_init__(self) -> None:
        children: list[Node] = []
        content = [_content(getattr(self, name), children) for name in self.content_fields]
        self.__dict__.update(
            digest=hashlib.blake2b(repr((type(self).__name__, content)).encode(), digest_size=16).digest(),
            children=tuple(children),
            depth=1 + max((child.depth for child in children), default=0),
            needs_lifting=any(child.needs_lifting for child in children),
            reads=self.own_reads + sum(child.reads for child in children),
            joins=self.own_joins + max((child.joins for child in children), default=0),
            parameters=frozenset().union(*(child.parameters for child in children)),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.digest.hex()[:8]}>"

    def map(self, change: Callable[[Any], Node]) -> Self:
        """This node with `change` applied to each child."""
        if not self.children:
            return self
        return self.with_(**{name: _mapped(getattr(self, name), change) for name in self.content_fields})

    def with_(self, **changes: object) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def walk(root: Node) -> Iterator[Node]:
    """Each distinct node under `root`, itself included, once."""
    seen = {root}
    pending = [root]
    while pending:
        current = pending.pop()
        yield current
        fresh = [child for child in dict.fromkeys(current.children) if child not in seen]
        seen.update(fresh)
        pending.extend(reversed(fresh))


_N = TypeVar("_N", bound=Node)


def rewrite(root: _N, replacement: Callable[[Node], Node | None]) -> _N:
    """Replace nodes from the top down. Where `replacement` gives None, the node's children are tried."""

    @cache
    def visit(current: Any) -> Any:
        return replacement(current) or current.map(visit)

    rewritten: _N = visit(root)
    return rewritten


def _content(value: object, children: list[Node]) -> object:
    if isinstance(value, Node):
        children.append(value)
        return value.digest
    if type(value) is tuple:
        return [_content(item, children) for item in value]
    return value


def _mapped(value: object, change: Callable[[Any], Node]) -> object:
    if isinstance(value, Node):
        return change(value)
    if type(value) is tuple:
        return tuple(_mapped(item, change) for item in value)
    return value

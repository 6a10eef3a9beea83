"""What plans and expressions share: identity by content, size limits and traversal."""

from __future__ import annotations

import dataclasses
import hashlib
import operator
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

_T = TypeVar("_T")
_NO_PARAMETERS: frozenset[Any] = frozenset()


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
    table_reads: int
    # The most joins that a row passes through.
    join_depth: int
    parameters: frozenset[Any]
    reads_added = 0
    joins_added = 0
    needs_lifting: bool

    def __post_init__(self) -> None:
        children: list[Node] = []
        content = [_content(getattr(self, name), children) for name in self.content_fields]
        depth = reads = joins = 0
        needs_lifting, parameters = False, _NO_PARAMETERS
        for child in children:
            depth, joins, reads = max(depth, child.depth), max(joins, child.join_depth), reads + child.table_reads
            needs_lifting |= child.needs_lifting
            if child.parameters:
                parameters |= child.parameters
        self.__dict__.update(
            digest=hashlib.blake2b(repr((type(self).__name__, content)).encode(), digest_size=16).digest(),
            children=tuple(children),
            depth=1 + depth,
            needs_lifting=needs_lifting,
            table_reads=self.reads_added + reads,
            join_depth=self.joins_added + joins,
            parameters=parameters,
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.digest.hex()[:8]}>"

    def map(self, change: Callable[[Any], Node]) -> Self:
        """This node with `change` applied to each child."""
        changed = [change(child) for child in self.children]
        if all(map(operator.is_, changed, self.children)):
            return self
        each = iter(changed)
        return self.with_(**{name: _with_children(getattr(self, name), each) for name in self.content_fields})

    def with_(self, **changes: object) -> Self:
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def walk(root: Node) -> Iterator[Node]:
    """Each distinct node under `root`, itself included, once."""
    seen = {root.digest}
    pending = [root]
    while pending:
        current = pending.pop()
        yield current
        fresh = []
        for child in current.children:
            if child.digest not in seen:
                seen.add(child.digest)
                fresh.append(child)
        pending += reversed(fresh)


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


def _with_children(value: object, children: Iterator[Node]) -> object:
    if isinstance(value, Node):
        return next(children)
    if type(value) is tuple:
        return tuple(_with_children(item, children) for item in value)
    return value

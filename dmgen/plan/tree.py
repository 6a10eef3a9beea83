"""The base class of plans and expressions, which gives them equality by content, size metrics and traversal."""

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
    """Make a subclass of `Node` a frozen dataclass, and record which of its fields are content."""
    decorated: Any = dataclasses.dataclass(frozen=True, eq=False, repr=False)(cls)
    decorated.content_fields = tuple(field.name for field in dataclasses.fields(decorated) if field.compare)
    return cls


class Node:
    """An immutable tree node. Two nodes are equal if they have the same class and content.

    A field declared with `compare=False`, such as a source location, is not content. The name of a node's class goes
    into its digest, and into the trigger fingerprints that projects store in data/.
    """

    content_fields: ClassVar[tuple[str, ...]]
    # These are computed once, from those of the children, so that reading one never walks the tree.
    digest: bytes
    children: tuple[Node, ...]
    depth: int
    # The number of table reads, counting a shared subtree each time that it is used.
    table_reads: int
    # The largest number of joins that a row passes through.
    join_depth: int
    # The parameters that its value depends on, and whether it mentions any parameter at all.
    parameters: frozenset[Any]
    needs_lifting: bool
    # What a subclass adds to `table_reads` and `join_depth`.
    reads_added = 0
    joins_added = 0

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
        """Return this node with `change` applied to each child."""
        changed = [change(child) for child in self.children]
        if all(map(operator.is_, changed, self.children)):
            return self
        remaining = iter(changed)
        return self.with_(**{name: _with_children(getattr(self, name), remaining) for name in self.content_fields})

    def with_(self, **changes: object) -> Self:
        """Return a copy with these fields changed."""
        return dataclasses.replace(self, **changes)  # type: ignore[type-var]


def walk(root: Node, enters: Callable[[Node], bool] | None = None) -> Iterator[Node]:
    """Yield each distinct node of the tree once, starting with `root`. `enters` can rule out a node's children."""
    seen = {root.digest}
    pending = [root]
    while pending:
        current = pending.pop()
        yield current
        unseen = []
        for child in current.children if not enters or enters(current) else ():
            if child.digest not in seen:
                seen.add(child.digest)
                unseen.append(child)
        pending += reversed(unseen)


_N = TypeVar("_N", bound=Node)


def rewrite(root: _N, replacement: Callable[[Node], Node | None]) -> _N:
    """Replace nodes from the top down. Where `replacement` returns None, it is tried on the node's children."""

    @cache
    def visit(current: Any) -> Any:
        return replacement(current) or current.map(visit)

    rewritten: _N = visit(root)
    return rewritten


def _content(value: object, children: list[Node]) -> object:
    """Return a field's value with each node replaced by its digest, and append those nodes to `children`."""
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

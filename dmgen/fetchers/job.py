"""One run of one fetcher, through its three phases."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields

import pyarrow as pa

from dmgen import __version__
from dmgen.cache.digests import digest
from dmgen.catalog.source import SourceContext
from dmgen.errors import DmError, suggest
from dmgen.fetchers.fetch.cursor import FetchCursor
from dmgen.fetchers.fetch.partial_records import reject_erasure
from dmgen.fetchers.fetch.staging import FetchRequest, StagedRecords, fetch, stage
from dmgen.fetchers.fetch.transform import RecordTransform
from dmgen.fetchers.insert.entity_tables import SourceChange, apply_changes, store_version
from dmgen.fetchers.insert.merge import merge_keywords, merge_records
from dmgen.fetchers.insert.stored_source import SourceState, StoredSource, read_source, stored_states
from dmgen.fetchers.process.records import KEY, key_records, keys_of, require_columns
from dmgen.fetchers.process.text_columns import keyword_tags
from dmgen.fetchers.result import EntityNotFound, FetchResult
from dmgen.fetchers.workspace import Workspace, open_workspace
from dmgen.formats.request import quote_value
from dmgen.settings.fetchers import FetcherDefinition, FetchSource, ServiceFetchers
from dmgen.settings.service import ReadSettings
from dmgen.state.entities import ENTITIES, EntityStore


class FetchJob:
    """With `entity` it fetches only that one. With `full` it starts from no cursor, and uses no cached page."""

    def __init__(
        self,
        context: SourceContext,
        fetching: ServiceFetchers,
        fetcher: FetcherDefinition,
        entity: str | None,
        full: bool,
    ) -> None:
        self._context = context
        self._settings = fetching
        self._fetcher = fetcher
        self._entity = entity
        self._full = full
        self._warnings: list[str] = []
        self._transforms = {feed.id: RecordTransform(feed) for feed in fetcher.sources}
        # By source and key: the fields of each record that was asked for by its key.
        self._fields: dict[str, dict[str | None, Sequence[str]]] = {}

    def run(self) -> FetchResult:
        root, service, feeds = self._context.root, self._settings.service, self._fetcher.sources
        with ENTITIES.reading(root) as connection:
            asks = [self._request_for(feed, EntityStore(connection, service)) for feed in feeds]
        staged = []
        for feed, ask in zip(feeds, asks, strict=True):
            received = fetch(feed, ask, self._context, self._warnings)
            staged.append(
                stage(received, feed, self._transforms[feed.id], self._fetcher.settings.key, ask, self._warnings)
            )
        with open_workspace(self._context) as space:
            staged = [self._add_keys(space, *each) for each in zip(feeds, asks, staged, strict=True)]
            if self._entity is not None and not any(each.records for each in staged):
                raise self._not_found(self._entity, staged)
            # Finding keywords is slow, so others are not kept waiting for it unless one of them wrote in the meantime.
            with ENTITIES.reading(root) as connection:
                seen, held = store_version(parts := EntityStore(connection, service)), self._stored_sources(parts)
            outcome, changes = self._process(space, asks, staged, held)
            with ENTITIES.writing(root) as connection:
                if (
                    store_version(parts := EntityStore(connection, service)) != seen
                    and (now := self._stored_sources(parts)) != held
                ):
                    outcome, changes = self._process(space, asks, staged, now)
                outcome.changed = apply_changes(space, parts, self._settings, changes)
                outcome.warnings = list(dict.fromkeys([*self._warnings, *self._undeclared_source_warnings(parts)]))
        return outcome

    def _not_found(self, key: str, staged: list[StagedRecords]) -> DmError:
        entity = f"{self._fetcher.settings.category} {quote_value(key)}"
        if cause := next((each.uncertainty for each in staged if each.uncertainty), None):
            return DmError(f"{self._fetcher.id} gave no {entity}, but may have missed records: {cause}.")
        return EntityNotFound(f"{self._fetcher.id} has no {entity}.")

    def _request_for(self, feed: FetchSource, parts: EntityStore) -> FetchRequest:
        settings, state = self._fetcher.settings, stored_states(parts).get(feed.id)
        if state and state.key != settings.key and feed.id in parts.fingerprints("records"):
            message = f"The stored records of {feed.id} go by `{state.key}`, and not by `{settings.key}`."
            raise self._fetcher.location.at("key").error(
                message, f"to start anew, run `dmgen fetch --forget {self._fetcher.id}`"
            )
        keys: Sequence[str] | None = None if self._entity is None else [self._entity]
        if keys is None and not feed.settings.lists_records:
            known = parts.read("table", settings.category)
            keys = [] if known is None else known[KEY].to_pylist()
        if not state or state.reading != self._source_digest(feed):
            return FetchRequest(keys, use_cache=not self._full)
        cursor = FetchCursor(*state.cursor) if state.cursor and not (self._full and keys is None) else None
        schema = pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(state.schema))) if state.schema else None
        return FetchRequest(keys, cursor, schema, use_cache=not self._full)

    def _source_digest(self, feed: FetchSource) -> str:
        """With any of these changed, the records before the cursor would be other ones."""
        origin = feed.settings
        reading = [getattr(origin, each.name) for each in fields(ReadSettings) if each.name != "earliest_year"]
        # Stored cursors carry this digest, so a setting that they predate counts only where it is set.
        reading += [origin.earliest_year] if origin.earliest_year else []
        return digest(origin.url, origin.path, origin.database, origin.sql, origin.cursor, reading, feed.transform)

    def _add_keys(self, space: Workspace, feed: FetchSource, ask: FetchRequest, staged: StagedRecords) -> StagedRecords:
        if staged.records is None:
            return staged
        require_columns(staged.records, self._fetcher, only_key=not ask.is_full or len(self._fetcher.sources) > 1)
        # A server's answer for one key stands, though it may spell the key otherwise.
        only = None if feed.settings.entity_url else ask.keys
        records = key_records(space, staged.records, self._fetcher, only, self._warnings)
        if staged.fields:
            self._fields[feed.id] = dict(zip(keys_of(space, staged.records, self._fetcher), staged.fields, strict=True))
        return staged._replace(records=records)

    def _stored_sources(self, parts: EntityStore) -> list[StoredSource | None]:
        return [read_source(parts, feed.id) for feed in self._fetcher.sources]

    def _process(
        self, space: Workspace, asks: list[FetchRequest], staged: list[StagedRecords], held: list[StoredSource | None]
    ) -> tuple[FetchResult, dict[str, SourceChange]]:
        outcome, changes = FetchResult(self._fetcher.id), dict[str, SourceChange]()
        for feed, ask, new, old in zip(self._fetcher.sources, asks, staged, held, strict=True):
            state = self._state(feed, new)
            records, keywords = (old.records, old.keywords) if old else (None, None)
            prune = self._fetcher.settings.prune and ask.is_full and not new.uncertainty
            if prune and records and not new.records:
                self._warnings.append(f"{feed.id} gave no records at all, so none is pruned")
            if new.uncertainty:
                outcome.is_complete = False
                self._warnings.append(self._incomplete_warning(feed, new.uncertainty))
            if new.records:
                if records and feed.id in self._fields and not self._full:
                    reject_erasure(records, new.records, self._fields[feed.id], feed, self._transforms[feed.id])
                if self._entity is not None:
                    outcome.keys += [key for key in new.records[KEY].to_pylist() if key not in outcome.keys]
                merge = merge_records(space, records, new.records, prune=prune, only_new_columns=bool(feed.transform))
                outcome.add_counts(len(new.records), merge.added, len(merge.changed) - merge.added, merge.removed)
                records = merge.records
            if records and (not old or old.state.tagging != state.tagging or keywords is None):
                keywords = self._keywords(space, records)
            elif new.records:
                keywords = merge_keywords(keywords, self._keywords(space, merge.changed), merge)
            changes[feed.id] = (old, StoredSource(state, records, keywords))
        if self._entity is not None and self._entity not in outcome.keys:
            self._warnings.append(
                f"the source answered {quote_value(self._entity)} with {quote_value(', '.join(outcome.keys))}"
            )
        return outcome, changes

    def _incomplete_warning(self, feed: FetchSource, cause: str) -> str:
        note = f"{feed.id} may have missed records: {cause}"
        if self._fetcher.settings.prune:
            return f"{note}. So nothing is pruned"
        return f"{note}. So the cursor stays where it was" if feed.settings.cursor else note

    def _keywords(self, space: Workspace, records: pa.Table) -> pa.Table:
        return keyword_tags(space, records, self._fetcher, self._settings, self._context.report_progress)

    def _state(self, feed: FetchSource, staged: StagedRecords) -> SourceState:
        settings, process = self._fetcher.settings, self._fetcher.process
        return SourceState(
            category=settings.category,
            key=settings.key,
            text=process.text,
            links={name: (link.category, link.tag or settings.category) for name, link in settings.links.items()},
            tagging=digest(__version__, process, self._settings.categories),
            reading=self._source_digest(feed),
            cursor=staged.cursor,
            schema=staged.schema.serialize().hex().decode() if staged.schema else None,
        )

    def _undeclared_source_warnings(self, parts: EntityStore) -> list[str]:
        declared = {feed.id for fetcher in self._settings.fetchers for feed in fetcher.sources}
        strays = (name for name in parts.states() if name not in declared)
        return [f"{name} is no longer declared; `dmgen fetch --forget {name}` removes what it gave" for name in strays]


def forget(context: SourceContext, fetching: ServiceFetchers, name: str) -> list[str]:
    """Remove what this fetcher or source gave, and say which sources those were."""
    with ENTITIES.reading(context.root) as connection:
        stored = list(EntityStore(connection, fetching.service).states())
    if not (sources := [each for each in stored if f"{each}.".startswith(f"{name}.")]):
        raise DmError(f"The store holds nothing from `{name}`.", hint=suggest(name, stored, "sources"))
    with open_workspace(context) as space, ENTITIES.writing(context.root) as connection:
        connection.execute("pragma secure_delete = on")
        apply_changes(space, EntityStore(connection, fetching.service), fetching, dict.fromkeys(sources, (None, None)))
    return sources

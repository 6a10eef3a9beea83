"""Access logs: a first pass accounts for each line, and a second gives the hits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

import pyarrow as pa

from dmgen.formats.logs.access_log import account, copy_note, uncoded
from dmgen.formats.logs.hits import extra_columns, schema_for
from dmgen.formats.logs.parser import Parser
from dmgen.formats.logs.pieces import LogFile, Piece, head_of, is_plain
from dmgen.formats.parsed import Parsed
from dmgen.formats.request import Input, Request
from dmgen.formats.spread.cutting import Each, cut, succeeded
from dmgen.formats.spread.spread import Spread


def spread_log(inputs: list[Input], request: Request, each: Each) -> Spread:
    parser = Parser(request.settings.log_format, request.timezone)
    [(fields, left_out, may_cut)] = succeeded(each(lambda _: _overview(inputs, request, parser), [None]))
    schema = schema_for(fields)
    files = [[] if note else own for own, note in zip(cut(inputs, may_cut, request, each), left_out, strict=True)]
    pieces = list(chain.from_iterable(files))

    def blocks(piece: Input, keep: Callable[[pa.Table], None]) -> Iterator[Piece]:
        head = head_of(replace(piece, split=None), request)
        return (job() for job in LogFile(piece, request, parser, schema, head, keep).stream_segments())

    def read(number: int) -> Iterator[pa.RecordBatch]:
        hits: list[pa.Table] = []
        for _ in blocks(pieces[number], hits.append):
            yield from hits.pop().cast(uncoded(schema)).to_batches() if hits else ()

    found = succeeded(each(lambda piece: list(blocks(piece, lambda _: None)), pieces))
    notes, remaining = list[str](), iter(found)
    for source, own, note in zip(inputs, files, left_out, strict=True):
        accounts = list(chain.from_iterable(islice(remaining, len(own))))
        notes += [note] if note else account(source, accounts, request, alone=len(inputs) == 1)
    counts = [sum(block.hits for block in piece) for piece in found]
    return Spread(Parsed(uncoded(schema), (), {}, tuple(notes), sparse_columns=extra_columns(schema)), counts, read)


def _overview(inputs: list[Input], request: Request, parser: Parser) -> tuple[list[str], list[str | None], list[bool]]:
    """The log's fields, why each file is left out if it is, and whether its lines can be read apart."""
    heads = {source.display_path: head_of(source, request) for source in inputs}
    fields = [field for head in heads.values() for field in parser.fields_in(head)]
    left_out = [copy_note(source, heads, inputs, request) for source in inputs]
    return (
        fields,
        left_out,
        [is_plain(source, request) and b"#Fields:" not in heads[source.display_path] for source in inputs],
    )

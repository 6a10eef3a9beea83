"""A file as blocks of bytes or of UTF-8 text, whether or not it is gzipped."""

from __future__ import annotations

import codecs
import re
import sys
import zlib
from collections.abc import Iterable, Iterator

from dmgen.errors import DmError
from dmgen.formats.request import Input, Request, quoted

BLOCK_SIZE = 8 << 20
MAX_RECORD_SIZE = 64 << 20
_SAMPLE_SIZE = 200_000
GZIP_MAGIC = b"\x1f\x8b"

# Guesses among other legacy encodings are wrong too often on a few names, so those need the `encoding` setting.
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# What Windows-1252 would garble: whole words of another script, or accents in UTF-8.
_NOT_WESTERN = re.compile(rb"([\x80-\x9f\xa1-\xff])(?!\1)[\x80-\x9f\xa1-\xff]{3}|\xc3[\x80-\xbf]")


def raw_blocks(source: Input, request: Request, size: int | None = None) -> Iterator[bytes]:
    import gzip

    with source.path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        done, end = (file.seek(source.span.start), source.span.end) if source.span else (0, sys.maxsize)
        try:
            while block := stream.read(min(size or BLOCK_SIZE, end - done)):
                request.progress.advance(file.tell() - done)
                done = file.tell()
                yield block
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DmError(f"{source.shown} is a gzip file that is cut short or damaged.") from None


def text_blocks(source: Input, request: Request) -> Iterator[bytes]:
    """Whole lines as UTF-8."""
    return whole_lines(decoded_blocks(source, request), source)


def whole_lines(blocks: Iterable[bytes], source: Input) -> Iterator[bytes]:
    """The same bytes, cut only at line ends. The last block may lack one."""
    rest = b""
    for block in blocks:
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join((rest, memoryview(block)[:end]))
        rest = block[end:] if end else rest + block
        if len(rest) > MAX_RECORD_SIZE:
            raise DmError(f"{source.shown} has a line of over {MAX_RECORD_SIZE >> 20} MB, which is the limit.")
    if rest:
        yield rest


def decoded_blocks(source: Input, request: Request) -> Iterator[bytes]:
    """Whole characters as UTF-8."""
    encoding, decoder, start = request.settings.encoding, None, 0
    if source.span:
        encoding, start = "utf-8", source.span.start
    for block in raw_blocks(source, request):
        if not encoding and not (block.isascii() and b"\0" not in block[:4]):
            encoding = _encoding_of(block, source, request)
        if encoding:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            held = decoder.getstate()[0]
            try:
                text = decoder.decode(block, final=len(block) < BLOCK_SIZE)
            except UnicodeError as error:
                line = _line_at(start + getattr(error, "start", 0), source, request)
                cure = f"save it as UTF-8, or {request.cure('encoding')}"
                raise DmError(f"{source.shown}, line {line} is not {encoding} text.", hint=cure) from None
            if encoding != "utf-8" or held or decoder.getstate()[0] or text.startswith("\ufeff"):
                yield (text if start else text.removeprefix("\ufeff")).encode(errors="backslashreplace")
            else:
                yield block
        else:
            yield block
        start += len(block)


def _line_at(offset: int, source: Input, request: Request) -> int:
    starts = range(0, offset, BLOCK_SIZE)
    blocks = zip(starts, raw_blocks(source, request), strict=False)
    return 1 + sum(block.count(b"\n", 0, offset - start) for start, block in blocks)


def _encoding_of(block: bytes, source: Input, request: Request) -> str:
    import chardet

    # The ASCII before the first other byte tells nothing.
    telling = None if b"\0" in block[:4] else re.search(rb"[\x80-\xff]", block)
    sample = block[telling.start() if telling else 0 :][:_SAMPLE_SIZE]
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
    if not encoding.lower().startswith("utf") and (found := _NOT_WESTERN.search(sample)):
        shown = quoted(sample[found.start() : found.end() + 12].splitlines()[0].decode(encoding, "replace"))
        cause = f"{source.shown} is not UTF-8 throughout, and as {encoding} it has {shown}."
        raise DmError(cause, hint=f"save it as UTF-8, or {request.cure('encoding')} to a name such as shift_jis")
    return encoding

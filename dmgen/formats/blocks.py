"""Reads a file in blocks of raw bytes or of UTF-8 text, and decompresses it if it is gzipped."""

from __future__ import annotations

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Iterable, Iterator

from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest

BLOCK_SIZE = 8 << 20
MAX_RECORD_SIZE = 64 << 20
_SAMPLE_SIZE = 200_000
_CONTEXT_SIZE = 100
GZIP_MAGIC = b"\x1f\x8b"

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")
_LATIN = ("cp1250", "cp1252", "cp1254", "cp1257")
_OTHER_SCRIPTS = (
    *("cp866", "cp874", "cp932", "cp949", "cp1251", "cp1253", "cp1255", "cp1256"),
    *("big5", "euc-jp", "gb18030", "koi8-r", "koi8-u"),
)
_NON_LATIN_WORD = re.compile(rb"([\x80-\xff])(?!\1)[\x80-\xff]{3}|(?:[\x81-\x9f][\x40-\xfc]){3}")
# Western text is by far the most common, and a few accents are weak evidence against it.
_WESTERN_LEAD = 0.034
_UTF8_ACCENT = re.compile(rb"[A-Za-z]\xc3[\x80-\xbf]|\xc3[\x80-\xbf][a-z]")


def raw_blocks(source: InputFile, request: ReadRequest, size: int | None = None) -> Iterator[bytes]:
    """Yield the bytes of the file, or of its split, and report the progress."""
    with source.path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_MAGIC) else file
        done, end = (file.seek(source.split.start), source.split.end) if source.split else (0, sys.maxsize)
        try:
            while block := stream.read(min(size or BLOCK_SIZE, end - done)):
                request.progress.advance(file.tell() - done)
                done = file.tell()
                yield block
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise DmError(f"{source.display_path} is a gzip file that is cut short or damaged.") from None


def text_blocks(source: InputFile, request: ReadRequest) -> Iterator[bytes]:
    """Yield the file as UTF-8, in blocks of whole lines."""
    return split_at_line_ends(decoded_blocks(source, request), source)


def split_at_line_ends(blocks: Iterable[bytes], source: InputFile) -> Iterator[bytes]:
    """Regroup the blocks so that each ends at a line end. The last block may lack one."""
    rest = b""
    for block in blocks:
        end = block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1
        if end:
            yield b"".join((rest, memoryview(block)[:end]))
        rest = block[end:] if end else rest + block
        if len(rest) > MAX_RECORD_SIZE:
            raise DmError(f"{source.display_path} has a line of over {MAX_RECORD_SIZE >> 20} MB, which is the limit.")
    if rest:
        yield rest


def decoded_blocks(source: InputFile, request: ReadRequest) -> Iterator[bytes]:
    """Yield the file as UTF-8 without a byte-order mark, in blocks of whole characters."""
    encoding, decoder, start = request.settings.encoding, None, 0
    if source.split:
        encoding, start = "utf-8", source.split.start
    for block in raw_blocks(source, request):
        if not encoding and not (block.isascii() and b"\0" not in block[:4]):
            encoding = _detect_encoding(block, source.charset)
        if encoding:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            pending = decoder.getstate()[0]
            try:
                text = decoder.decode(block, final=len(block) < BLOCK_SIZE)
            except UnicodeError as error:
                line = _line_at(start + getattr(error, "start", 0), source, request)
                cure = f"save it as UTF-8, or {request.setting_hint('encoding')}"
                raise DmError(f"{source.display_path}, line {line} is not {encoding} text.", hint=cure) from None
            if encoding != "utf-8" or pending or decoder.getstate()[0] or text.startswith("\ufeff"):
                yield (text if start else text.removeprefix("\ufeff")).encode(errors="backslashreplace")
            else:
                yield block
        else:
            yield block
        start += len(block)


def _line_at(offset: int, source: InputFile, request: ReadRequest) -> int:
    starts = range(0, offset, BLOCK_SIZE)
    blocks = zip(starts, raw_blocks(source, request), strict=False)
    return 1 + sum(block.count(b"\n", 0, offset - start) for start, block in blocks)


def _detect_encoding(block: bytes, stated: str | None) -> str:
    import chardet  # noqa: PLC0415 (ASCII files do not need it)

    # Only distinct cells that are not plain ASCII are evidence. UTF-16 and UTF-32 cannot be cut into cells.
    is_wide = b"\0" in block[:_CONTEXT_SIZE] or block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    first = None if is_wide else re.search(rb"[\x80-\xff]", block)
    sample = block[max(0, first.start() - _CONTEXT_SIZE) if first else 0 :][:_SAMPLE_SIZE]
    if first:
        sample = b" ".join({cell: None for cell in re.split(rb'[\t\r\n,;"]', sample) if not cell.isascii()})
    candidates = _UNICODE + _LATIN + (_OTHER_SCRIPTS if _NON_LATIN_WORD.search(sample) else ())
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=candidates)
    best = max(guesses, key=lambda guess: guess["confidence"] + _WESTERN_LEAD * (guess["encoding"] == "Windows-1252"))
    encoding = best["encoding"] or "utf-8"
    # Valid Unicode is certain, whereas many servers state a default charset whatever they send.
    if stated and not (best["encoding"] or "").lower().startswith("utf"):
        return stated
    # UTF-8 with a few stray bytes must fail at the first of them, and not be garbled as a whole.
    return "utf-8" if encoding.startswith("Windows") and _UTF8_ACCENT.search(sample) else encoding

"""Reads a file in blocks of raw bytes or of UTF-8 text, and decompresses it if it is gzipped."""

from __future__ import annotations

import codecs
import gzip
import re
import sys
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from dmgen.errors import DmError
from dmgen.formats.request import InputFile, ReadRequest

BLOCK_SIZE = 8 << 20
MAX_RECORD_SIZE = 64 << 20
GZIP_MAGIC = b"\x1f\x8b"

_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (*range(1250, 1258), 866, 874, 932, 949)),
    *("big5", "euc-jp", "gb18030", "koi8-r", "koi8-u"),
)
_SAMPLE_SIZE = 200_000
# Non-ASCII text, with up to 40 characters of its cell on each side. The other cells would dilute the evidence.
_NEARBY = rb"[ !#-+\--:<-~]{0,40}+"
_EXCERPT = re.compile(_NEARBY + rb"(?:[^\t-~]" + _NEARBY + rb")+")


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
        decoded = block
        if not encoding and not (block.isascii() and b"\0" not in block[:4]):
            encoding = _detect_encoding(block, source.charset)
        if encoding:
            decoder = decoder or codecs.getincrementaldecoder(encoding)()
            pending = decoder.getstate()[0]
            try:
                text = decoder.decode(block, final=len(block) < BLOCK_SIZE)
            except UnicodeError as error:
                line = _line_at(start + getattr(error, "start", 0), source, request)
                hint = f"save it as UTF-8, or {request.setting_hint('encoding')}"
                raise DmError(f"{source.display_path}, line {line} is not {encoding} text.", hint=hint) from None
            if encoding != "utf-8" or pending or decoder.getstate()[0] or text.startswith("\ufeff"):
                decoded = (text if start else text.removeprefix("\ufeff")).encode(errors="backslashreplace")
        yield decoded
        start += len(block)


def _line_at(offset: int, source: InputFile, request: ReadRequest) -> int:
    starts = range(0, offset, BLOCK_SIZE)
    blocks = zip(starts, raw_blocks(source, request), strict=False)
    return 1 + sum(block.count(b"\n", 0, offset - start) for start, block in blocks)


def _detect_encoding(block: bytes, declared: str | None) -> str:
    """Return the encoding of a block that is not plain ASCII. `declared` is the charset that its server sent."""
    import chardet  # noqa: PLC0415 (ASCII files do not need it)

    sample = _sample(block)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=_ENCODINGS)
    scores = {each["encoding"]: each["confidence"] for each in guesses if not _is_weak_and_rare(each)}
    # Close calls go to Windows-1252, the most common legacy encoding, but not where it fits as badly as `£ódŸ`.
    western = scores.get("Windows-1252", 0)
    scores["Windows-1252"] = western + min(0.013, 0.0016 + 11 * western)
    encoding = max(scores, key=scores.__getitem__) or declared or "utf-8"
    # Detected Unicode overrides the declared charset, because many servers declare a default whatever they send.
    if encoding.lower().startswith("utf"):
        return encoding
    # UTF-8 with a few stray bytes must fail at the first of them, rather than be garbled as a whole.
    return declared or ("utf-8" if _is_mostly_utf8(sample) else encoding)


def _is_weak_and_rare(guess: Mapping[str, Any]) -> bool:
    """Return whether a guess is too weak for a rare encoding that has letters where Windows has signs such as ®."""
    return (guess["encoding"] or "").lower() in ("ibm866", "cp874", "koi8-r", "koi8-u") and guess["confidence"] < 0.05


def _is_mostly_utf8(sample: bytes) -> bool:
    characters = re.findall(r"[^\x00-\x7f]", sample.decode(errors="replace"))
    return 2 * characters.count("\ufffd") <= len(characters)


def _sample(block: bytes) -> bytes:
    """Return the parts of a block that show its encoding. UTF-16 and UTF-32, which have NUL bytes, cannot be cut."""
    if b"\0" in block[:100] or not (first := re.search(rb"[\x80-\xff]", block)):
        return block
    start = max(0, first.start() - 40)
    return b"\n".join(_EXCERPT.findall(block, start, start + _SAMPLE_SIZE)) + b"\n"

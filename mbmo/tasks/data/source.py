"""A data file's bytes and text, however it is compressed and encoded."""

import io
from pathlib import Path

import chardet
from xopen import xopen

from mbmo.errors import InputError

MAX_BYTES = 2 * 10**9
MAX_LINE = 10**8  # bytes
FORMATS = "mbmo reads LIBSVM, CSV, TSV, ARFF, Parquet and Excel files, also in gzip, bzip2, xz or zstd"
# Given more code pages to choose from, detectors misread a quarter of the Western files with few accents.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


def content_of(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}; {FORMATS}")
    blocks: list[bytes] = []
    step = max(size := path.stat().st_size, 2**20)
    try:
        with io.FileIO(path) as raw:
            raw.name = ""  # or xopen would go by the name's ending
            with xopen(raw, "rb", threads=0) as file:
                while size <= MAX_BYTES and (block := file.read(step)):
                    blocks.append(block)
                    size = sum(map(len, blocks))
    except Exception as error:  # xopen picks among decompressors, and each has error classes of its own
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    if size > MAX_BYTES:
        raise InputError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes; use a sample of its rows")
    return b"".join(blocks)


def as_utf8(path: Path, content: bytes, encoding: str | None = None, is_earlier: bool = False) -> bytes:
    """The text with \\n at the ends of lines. `encoding` is that of a file which is not in Unicode."""
    is_ascii = content.isascii() and b"\0" not in content[:1000]  # every other byte of UTF-16 may be zero
    telling = 1000 if is_ascii else len(content)  # the only accent may be in the last row
    found = chardet.detect(content, max_bytes=telling, include_encodings=ENCODINGS)["encoding"]
    found = found or encoding or "utf-8"
    if not found.lower().startswith("utf") and not (is_earlier or is_ascii):
        found = encoding or ("utf-8" if _is_mostly_utf8(content) else found)
    try:
        text = content if is_ascii else content.decode(found, "replace" if encoding else "strict").encode()
    except LookupError:
        raise InputError(
            f"--encoding {encoding!r} is not one that Python knows; try cp1251 or shift_jis"
        ) from None
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path}, line {line} is not text in {found}. Give the file's --encoding, such as cp1251; "
            f"--encoding utf-8 reads past damaged bytes. {FORMATS}"
        ) from None
    text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
    if len(text) > MAX_LINE and max(map(len, io.BytesIO(text))) > MAX_LINE:
        raise InputError(f"{path} has a line over the limit of {MAX_LINE:,} bytes")
    return text


def _is_mostly_utf8(content: bytes) -> bool:
    """Whether the content is damaged UTF-8, whose accents would all be garbled as Windows-1252.

    In another encoding, few bytes form valid UTF-8 characters by chance.
    """
    valid = len(content.decode(errors="ignore")) - len(content.decode("ascii", "ignore"))
    return 5 * valid > content.decode(errors="replace").count("\ufffd")


def lines_of(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8")

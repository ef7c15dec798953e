"""The tree of objects in a file from ``saveRDS`` or ``save``, parsed by `rdata`. Nothing is run."""

import bz2
import contextlib
import gzip
import io
import itertools
import lzma
import sys
import threading
from collections.abc import Iterator
from typing import Any

import numpy as np
from rdata.parser import RObject, RObjectInfo, RObjectType
from rdata.parser._ascii import ParserASCII, map_float_na
from rdata.parser._parser import Parser
from rdata.parser._xdr import ParserXDR

from pypoly._core.types import Floats
from pypoly.r.strings import Strings

_DECOMPRESSORS: dict[bytes, Any] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZh": bz2.decompress,
    b"\xfd7zXZ": lzma.decompress,
}
_STRINGS, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 16, 24, 248, 250, 252
_HAS_ATTRIBUTES = 1 << 9
_DEPTH = 50_000  # of calls; R nests a formula one level for each of its terms
_LOCK = threading.Lock()


def parse(content: bytes) -> tuple[RObject, str | None, bool]:
    """The root object, the writer's encoding, and whether the root is a workspace's variables."""
    for magic, decompress in _DECOMPRESSORS.items():
        if content.startswith(magic):
            content = decompress(content)
            break
    workspace = content.startswith(b"RD")
    start = content.index(b"\n") + 1 if workspace else 0
    form = _FORMS[content[start : start + 1]]
    with _deep_calls():
        parsed = form(content, content.index(b"\n", start) + 1).parse_all()
    return parsed.object, parsed.extra.encoding, workspace


class _WholeParser(Parser):
    """With the kinds that `rdata` lacks, which a fit made inside a function brings along."""

    _unread: int | None = None

    def parse_int(self) -> int:
        unread, self._unread = self._unread, None
        return super().parse_int() if unread is None else unread

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> RObject:
        references = [] if reference_list is None else reference_list
        if info_int in (None, 0, _STRINGS, _RAW):  # else byte code has given the kind already
            flags = self.parse_int()
            if (kind := flags & 0xFF) in (_STRINGS, _RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND):
                own = self._own_object(kind, references)
                if flags & _HAS_ATTRIBUTES:
                    own.attributes = self.parse_R_object(references)
                return own
            self._unread = flags
        return super().parse_R_object(references, bytecode_rep_list, info_int)

    def _own_object(self, kind: int, references: list[RObject]) -> RObject:
        type_ = RObjectType(kind) if kind in (_STRINGS, _RAW) else RObjectType.EMPTYENV
        own = RObject(RObjectInfo(type_, False, False, False, 0, 0), None, None)
        if kind == _RAW:
            self._skip_bytes(self.parse_int())
        elif kind == _PACKAGE:
            self.parse_int()
            references.append(own)
        if kind in (_STRINGS, _PACKAGE):
            own.value = self._strings(self.parse_int())
        return own


class _BinaryParser(_WholeParser, ParserXDR):
    """It reads the content where it lies, which `rdata` would copy twice."""

    def __init__(self, content: bytes, start: int) -> None:
        super().__init__(memoryview(b""), expand_altrep=False, altrep_constructor_dict={})
        self._content, self.file = content, io.BytesIO(content)
        self.file.seek(start)

    def _parse_array_values(self, dtype: Any, length: int) -> np.ndarray:
        if length < 0:
            raise ValueError("a vector's length is negative")
        stored = np.dtype(dtype).newbyteorder(">")
        values = np.frombuffer(self._content, stored, length, self.file.tell())
        self.file.seek(values.nbytes, io.SEEK_CUR)
        return values.astype(dtype)

    def _skip_bytes(self, count: int) -> None:
        self.file.read(count)

    def _strings(self, count: int) -> Strings:
        strings, end = Strings.unpacked(self._content, self.file.tell(), count)
        self.file.seek(end)
        return strings


class _TextParser(_WholeParser, ParserASCII):
    def __init__(self, content: bytes, start: int) -> None:
        body = memoryview(content)[start:]
        super().__init__(body, expand_altrep=False, altrep_constructor_dict={})

    def parse_double_array(self) -> Floats:
        lines = [line.strip() for line in itertools.islice(self.file, self.parse_int())]
        return np.array([float.fromhex(s) if "x" in s else map_float_na(s) for s in lines], float)

    def _skip_bytes(self, count: int) -> None:
        list(itertools.islice(self.file, count))

    def _strings(self, count: int) -> Strings:
        return Strings.of([self.parse_R_object() for _ in range(count)])


_FORMS = {b"X": _BinaryParser, b"A": _TextParser}


@contextlib.contextmanager
def _deep_calls() -> Iterator[None]:
    with _LOCK:
        usual = sys.getrecursionlimit()
        sys.setrecursionlimit(max(usual, _DEPTH))
        try:
            yield
        finally:
            sys.setrecursionlimit(usual)

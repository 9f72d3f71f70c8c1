"""What a script prints, in bounded memory: its start and its end for the result, and a bounded log."""

import codecs
import io

from powerdag_airflow.core import limits, masking
from powerdag_airflow.core.job_context import NodeLog

KEPT_BYTES = 128 * 1024
LOGGED_BYTES = 16 * limits.MIB
LOGGED_LINES = 100_000
_LINE_CHARS = 64 * 1024
_LAST_LINES = 200


class Output:
    """One of a script's two streams."""

    def __init__(self, log: NodeLog, secrets: set[str]) -> None:
        self._log = log
        self._secrets = secrets
        self._decoder = _decoder()
        self._head = bytearray()
        self._tail = bytearray()
        self._size = 0
        self._unfinished = ""
        self._lines = 0
        self._logging = True

    def add(self, data: bytes) -> None:
        self._size += len(data)
        room = KEPT_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        del self._tail[:-KEPT_BYTES]
        if not self._logging:
            return
        *lines, self._unfinished = (self._unfinished + self._decoder.decode(data)).split("\n")
        if len(self._unfinished) > _LINE_CHARS:
            # Masked before the cut, and cut early enough that a secret still arriving stays in one piece.
            masked = masking.mask(self._unfinished, self._secrets)
            lines.append(masked[:-8192])
            self._unfinished = masked[-8192:]
        self._write(lines)
        self._lines += len(lines)
        if self._size > LOGGED_BYTES or self._lines > LOGGED_LINES:
            self._logging = False
            self._log.warning("The script prints too much to log; of the rest, only its last lines will be shown")

    def finish(self) -> str:
        """The text for the result, where PowerJob ends every line with a line feed."""
        if not self._logging:
            self._write(_text(self._tail).splitlines()[1:][-_LAST_LINES:])
        elif rest := self._unfinished + self._decoder.decode(b"", final=True):
            self._write([rest.removesuffix("\n")])
        if self._size <= 2 * KEPT_BYTES:
            return _text(self._head + self._tail)
        # Whole lines where there are any, so that no secret is cut in two and then missed.
        head = self._head.rpartition(b"\n")[0] or self._head
        tail = self._tail.partition(b"\n")[2] or self._tail
        return f"{_text(head)}[{self._size - len(head) - len(tail):,} bytes left out]\n{_text(tail)}"

    def _write(self, lines: list[str]) -> None:
        if lines:
            for line in masking.mask("\n".join(lines), self._secrets).split("\n"):
                self._log.info("%s", line)


def _decoder() -> io.IncrementalNewlineDecoder:
    return io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), translate=True)


def _text(data: bytearray) -> str:
    text = _decoder().decode(bytes(data), final=True)
    return text if not text or text.endswith("\n") else text + "\n"

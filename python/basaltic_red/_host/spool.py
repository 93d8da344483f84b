"""Keeps the batches of a stream, so that it can be read more than once."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

import pyarrow as pa

from .. import _settings
from .._errors import file_error


@contextmanager
def _naming_scratch() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise file_error(
            f"cannot keep the stream in the scratch directory {_settings.scratch()}: "
            f"{error.strerror or error}. Rules across rows read it twice. "
            "Set BASALTIC_RED_SCRATCH_DIR to a directory with room",
            error.errno,
        ) from None


class Spool:
    """A stream's first batches in memory, and the rest in a file without a name."""

    def __init__(self, schema: pa.Schema) -> None:
        self.schema = schema
        self._held: list[pa.RecordBatch] = []
        self._file: IO[bytes] | None = None
        self._closing = ExitStack()

    def fill(self, batches: Iterator[pa.RecordBatch], room: float) -> None:
        """Read a stream to its end, and keep so many bytes of it in memory."""
        writer = None
        for batch in batches:
            if (room := room - batch.get_total_buffer_size()) >= 0:
                self._held.append(batch)
                continue
            with _naming_scratch():  # An error of the stream's own must not pass for this.
                if writer is None:
                    file = tempfile.TemporaryFile(dir=_settings.scratch())  # noqa: SIM115
                    self._file = self._closing.enter_context(file)
                    writer = pa.ipc.new_stream(file, self.schema)
                writer.write_batch(batch)
                file.flush()

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        yield from self._held
        if self._file is not None:
            self._file.seek(0)
            yield from pa.ipc.open_stream(self._file)

    def close(self) -> None:
        """Give back the room on the disk."""
        with suppress(OSError):  # What could not be written is no longer wanted.
            self._closing.close()

"""The command's Parquet backend, on PyArrow. engine/tables/parquet/backend.hpp specifies it."""

import io
import itertools
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq


@dataclass
class _Capsules:
    """Presents Arrow C structs through the PyCapsule interface."""

    schema: object
    array: object = None

    def __arrow_c_schema__(self) -> object:
        return self.schema

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self.schema, self.array


class Decoder:
    def __init__(self, path: bytes) -> None:
        # Without `buffer_size`, or with `pre_buffer`, PyArrow loads entire column chunks.
        self._file = pq.ParquetFile(
            pa.OSFile(path),
            buffer_size=1 << 14,
            pre_buffer=False,
            page_checksum_verification=True,
        )

    def export_schema(self) -> object:
        return self._file.schema_arrow.__arrow_c_schema__()

    def list_row_groups(self) -> list[tuple[int, int]]:
        row_groups = map(self._file.metadata.row_group, range(self._file.num_row_groups))
        return [(row_group.num_rows, row_group.total_byte_size) for row_group in row_groups]

    def list_column_chunks(self, row_group_index: int) -> list[tuple[int, int, int]]:
        row_group = self._file.metadata.row_group(row_group_index)
        return [
            (
                chunk.total_uncompressed_size,
                chunk.dictionary_page_offset or 0,
                chunk.data_page_offset,
            )
            for chunk in map(row_group.column, range(row_group.num_columns))
        ]

    def export_stream(
        self, leaf_indices: list[int], first_row_group: int, batch_row_count: int
    ) -> object:
        # ParquetFile.iter_batches() selects by name, which is ambiguous for "a.b" or duplicates.
        batches = self._file.reader.iter_batches(
            batch_row_count,
            row_groups=range(first_row_group, self._file.num_row_groups),
            column_indices=leaf_indices,
            use_threads=False,
        )
        first_batch = next(batches, None)
        if first_batch is None:
            raise OSError("a column has fewer rows than the footer states")
        batches = itertools.chain(iter([first_batch]), batches)
        return pa.RecordBatchReader.from_batches(first_batch.schema, batches).__arrow_c_stream__()


class Encoder:
    def __init__(self, schema: object) -> None:
        self._schema = pa.schema(_Capsules(schema))
        self._types = self._schema.types
        self._chunks: list[list[object]] = [[] for _ in self._types]
        # PyArrow counts the file position itself, so the buffer can be emptied between calls.
        self._buffer = io.BytesIO()
        self._writer = pq.ParquetWriter(self._buffer, self._schema, write_page_checksum=True)

    def append(self, column: int, data_type: object, array: object) -> None:
        chunk = pa.array(_Capsules(data_type, array))
        column_type = self._types[column]
        self._chunks[column].append(chunk if chunk.type == column_type else chunk.cast(column_type))

    def encode_row_group(self) -> bytes:
        columns = [pa.chunked_array(chunks) for chunks in self._chunks]
        self._chunks = [[] for _ in columns]
        self._writer.write_table(pa.Table.from_arrays(columns, schema=self._schema))
        return self._take_bytes()

    def encode_footer(self) -> bytes:
        self._writer.close()
        return self._take_bytes()

    def _take_bytes(self) -> bytes:
        data = self._buffer.getvalue()
        self._buffer.seek(0)
        self._buffer.truncate()
        return data

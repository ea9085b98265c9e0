"""Writes keys.parquet, the input of tests/cli/parquet_test.cpp, beside this script."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

rows = range(60)
keys = [bytes.fromhex(f"00112233445566778899aabbccddee{row % 20:02x}") for row in rows]
table = pa.table(
    {
        "uuid": pa.array(keys, pa.uuid()),
        "bytes16": pa.array(keys, pa.binary(16)),
        "bytes2": pa.array([bytes([row % 20, 255]) if row else None for row in rows], pa.binary(2)),
        "x": pa.array([row if row % 3 else -999.9 for row in rows], pa.float32()),
        "y": ["present" if row % 3 else "sentinel" for row in rows],
        "marker": [f"marker {row}" for row in rows],
        "long": [f"{row:02}" * 5000 for row in rows],
    }
)
pq.write_table(
    table,
    Path(__file__).with_name("keys.parquet"),
    row_group_size=20,
    compression={name: "zstd" if name == "long" else "none" for name in table.column_names},
    use_dictionary=False,
    write_statistics=False,
    write_page_checksum=True,
)

"""Writing one dataset's splits and manifest."""

import hashlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from radbench import __version__
from radbench.core.files import digest, keep_out_of_git, write_json
from radbench.datasets.store import MANIFEST, SCHEMA_VERSION, SPLITS


def write_dataset(folder: Path, batches_of: Callable[[str], Iterable[pa.RecordBatch]], facts: dict[str, Any]) -> None:
    """Write the splits that have rows. `facts` go into the manifest, beside the counts and the fingerprint."""
    keep_out_of_git(folder)
    counts, hashes = {}, {}
    for split in SPLITS:
        counts[split], hashes[split] = _write_split(folder / f"{split}.parquet", batches_of(split))
    manifest = {"schema_version": SCHEMA_VERSION, "radbench": __version__, "name": folder.name}
    write_json(folder / MANIFEST, manifest | facts | {"counts": counts, "fingerprint": digest(hashes)})


def _write_split(path: Path, batches: Iterable[pa.RecordBatch]) -> tuple[int, dict[str, str]]:
    """The row count, and a hash of each column's content that no batch size or Parquet version can change."""
    writer, rows = None, 0
    hashes: dict[str, Any] = {}
    try:
        for batch in batches:
            if not batch.num_rows:
                continue
            writer = writer or pq.ParquetWriter(path, batch.schema, compression="snappy", use_dictionary=False)
            writer.write_batch(batch)
            rows += batch.num_rows
            for name in batch.schema.names:
                if name != "image":  # a path tells where a user keeps the images, not which they are
                    _absorb(hashes.setdefault(name, hashlib.sha256()), batch[name])
    finally:
        if writer:
            writer.close()
    return rows, {name: state.hexdigest() for name, state in hashes.items()}


def _absorb(state: Any, column: pa.Array) -> None:
    terminated = pc.binary_join_element_wise(column.cast(pa.string()), "", "\x1f", null_handling="replace")
    state.update(terminated.buffers()[2][: pc.sum(pc.binary_length(terminated)).as_py()])

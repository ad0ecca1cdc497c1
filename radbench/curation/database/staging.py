"""`radbench.duckdb`: every candidate, its sections and its fate. Repeats, splits and attrition are SQL over it."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import pyarrow as pa

from radbench.core.errors import RadbenchError, first_few
from radbench.core.workers import worker_count
from radbench.io.observations import OBSERVATIONS

DATABASE = "radbench.duckdb"
_BYTES_PER_INSERT = 2**25
# Each thread needs a share of the memory limit, so a large machine must not use all that it has.
_MOST_THREADS = 4
# An unknown header is shown only if the reports of so many patients have it.
_PATIENTS_OF_A_HEADER = 3
_HEADERS_SHOWN = 10
_LABEL_COLUMNS = ", ".join(f'"{name}"' for name in OBSERVATIONS)
# Compressing the texts that hardly repeat would take longer than all the rest of the staging.
_PLAIN = "TEXT USING COMPRESSION uncompressed"
TABLES = {
    "reports": f"dataset TEXT, id {_PLAIN}, patient_id TEXT, modality TEXT, anatomy TEXT, position BIGINT, "
    f"description TEXT, text_hash {_PLAIN}, split TEXT, findings {_PLAIN}, impression {_PLAIN}, background {_PLAIN}, "
    f"drop_reason TEXT, other_columns {_PLAIN}",
    "sections": f"dataset TEXT, id TEXT, position INTEGER, header TEXT, role TEXT, rule TEXT, body {_PLAIN}",
    "images": "dataset TEXT, id TEXT, report_dataset TEXT, report_id TEXT, study_id TEXT, view TEXT, image TEXT, "
    "split TEXT, drop_reason TEXT, " + ", ".join(f'"{name}" TINYINT' for name in OBSERVATIONS),
    "studies": "dataset TEXT, id TEXT, report_dataset TEXT, report_id TEXT, study_id TEXT, images TEXT[], "
    "views TEXT[], split TEXT, drop_reason TEXT",
}
# The first 32 bits of the patient id's MD5 give a percentile, which depends on nothing else in the data.
_SPLIT_OF_PATIENT = """
    CREATE TEMP MACRO split_of(patient, train, validation) AS
    CASE WHEN ('0x' || md5(patient)[:8])::BIGINT % 100 < train THEN 'train'
         WHEN ('0x' || md5(patient)[:8])::BIGINT % 100 < train + validation THEN 'validation'
         ELSE 'test' END
"""
# A source may repeat a report under its id, as for each of its images.
_FIRST_COPIES = "SELECT * FROM reports WHERE rowid IN (SELECT min(rowid) FROM reports GROUP BY dataset, id)"


class _Unit(NamedTuple):
    """Where the rows of a dataset come from. In `joined`, their own table is called `own`."""

    table: str
    joined: str
    columns: str


_WITH_REPORT = f"own JOIN ({_FIRST_COPIES}) report ON report.dataset = report_dataset AND report.id = report_id"
_UNITS = {
    "report": _Unit("reports", "reports own", "patient_id, modality, anatomy, findings, impression, background"),
    "image": _Unit(
        "images",
        f"images {_WITH_REPORT}",
        f"patient_id, modality, anatomy, image, view, study_id, findings, {_LABEL_COLUMNS}",
    ),
    "study": _Unit(
        "studies",
        f"studies {_WITH_REPORT}",
        "patient_id, study_id, modality, anatomy, images, views, background, findings, impression",
    ),
}


class Fate(NamedTuple):
    split: str | None
    drop_reason: str | None


def connect(database: Path) -> duckdb.DuckDBPyConnection:
    """A connection of bounded memory, to which `database` can be attached. What does not fit spills beside that."""
    limits: dict[str, Any] = {"memory_limit": "600MB", "threads": min(worker_count(), _MOST_THREADS)}
    sql = duckdb.connect(config={**limits, "temp_directory": f"{database}.tmp", "autoinstall_known_extensions": False})
    sql.execute("SET enable_progress_bar = false")
    return sql


def quoted(path: Path) -> str:
    return "'{}'".format(str(path).replace("'", "''"))


class Staging:
    def __init__(self, path: Path) -> None:
        self.sql = connect(path)
        # Rows go to the disk in small groups while the parsing goes on, and are written once: not to a log first, and
        # not again to merge the groups. A build that breaks off is thrown away, so nothing needs to be recoverable.
        self.sql.execute(f"ATTACH {quoted(path)} AS radbench (ROW_GROUP_SIZE 16384, RECOVERY_MODE no_wal_writes)")
        self.sql.execute("USE radbench")
        self.sql.execute("SET write_buffer_row_group_count = 1; SET max_vacuum_tasks = 0; SET fsync_mode = 'none'")
        self.sql.execute("SET disabled_compression_methods = 'fsst,zstd'")  # trying them is slow
        self.sql.execute("BEGIN")
        for table, columns in TABLES.items():
            self.sql.execute(f"CREATE TABLE {table} ({columns})")
        self.sql.execute("CREATE TEMP TABLE unknown_headers (header TEXT, patient_id TEXT)")
        self.sql.execute(_SPLIT_OF_PATIENT)

    def add(self, batches: Iterable[Mapping[str, pa.Table]]) -> list[str]:
        """Stage packed candidates, and return the names of their datasets."""
        datasets: set[str] = set()
        waiting: dict[str, list[pa.Table]] = {}
        sizes = Counter[str]()

        def insert(table: str) -> None:
            rows = pa.concat_tables(waiting.pop(table))
            # With its rows side by side, a dataset is later read without the texts of all the others.
            self.insert(table, rows.sort_by("dataset") if table == "reports" and len(datasets) > 1 else rows)
            del sizes[table]

        for batch in batches:
            datasets.update(batch["reports"]["dataset"].unique().to_pylist() if batch else ())
            for table, rows in batch.items():
                waiting.setdefault(table, []).append(rows)
                sizes[table] += rows.get_total_buffer_size()
                if sizes[table] >= _BYTES_PER_INSERT:
                    insert(table)
        for table in list(waiting):
            insert(table)
        return sorted(datasets)

    def insert(self, table: str, columns: Mapping[str, Sequence[Any]]) -> None:
        """Columns of the table that are not named stay null."""
        self._with_incoming(f"INSERT INTO {table} BY NAME FROM incoming", columns)

    def _with_incoming(self, query: str, columns: Mapping[str, Sequence[Any]], *parameters: Any) -> None:
        # DuckDB finds it by its name. If it were registered, the transaction would hold its memory to the end.
        incoming = pa.table(columns)  # noqa: F841
        self.sql.execute(query, parameters)

    def ids(self, datasets: Sequence[str]) -> set[str]:
        return set(self._column("SELECT id FROM reports WHERE dataset IN ?", list(datasets)))

    def drop_repeats(self, datasets: Sequence[str], source: Path) -> None:
        """Keep the first copy of a report. Two different reports under one id are an error."""
        self.sql.execute(
            """
            UPDATE reports SET drop_reason = 'repeated_report' WHERE rowid IN (
                SELECT rowid FROM reports WHERE dataset IN ? AND drop_reason IS NULL AND text_hash IS NOT NULL
                QUALIFY row_number() OVER (PARTITION BY patient_id, text_hash ORDER BY position, rowid) > 1)
            """,
            [list(datasets)],
        )
        doubled = self._column(
            "SELECT id FROM reports WHERE dataset IN ? AND drop_reason IS DISTINCT FROM 'repeated_report' "
            "GROUP BY id HAVING count(*) > 1 ORDER BY id",
            list(datasets),
        )
        if doubled:
            raise RadbenchError(f"{source} has several reports under one id: {first_few(doubled)}. Give each its own.")

    def split_by_patient(self, datasets: Sequence[str]) -> None:
        """80/10/10 for the rows that have no split yet. They join their patient's other rows, if those have one."""
        is_open = "reports.dataset IN $1 AND reports.split IS NULL AND drop_reason IS DISTINCT FROM 'not_in_split_file'"
        # Two updates, since one through a join is much slower, and few rows need the join.
        with_their_patient = f"""
            UPDATE reports SET split = given.split
            FROM (SELECT dataset, patient_id, min(split) AS split FROM reports WHERE split IS NOT NULL
                GROUP BY ALL) AS given
            WHERE {is_open} AND given.dataset = reports.dataset AND given.patient_id = reports.patient_id
        """
        for query in (with_their_patient, f"UPDATE reports SET split = split_of(patient_id, 80, 10) WHERE {is_open}"):
            self.sql.execute(query, [list(datasets)])

    def has_training_rows(self, dataset: str) -> bool:
        query = "SELECT id FROM reports WHERE dataset = ? AND split = 'train' AND drop_reason IS NULL LIMIT 1"
        return bool(self._column(query, dataset))

    def kept_ids(self, dataset: str) -> list[str]:
        return self._column(
            "SELECT id FROM reports WHERE dataset = ? AND drop_reason IS NULL ORDER BY position", dataset
        )

    def arrange(self, dataset: str, ids: Sequence[str], splits: Sequence[str]) -> None:
        """Put rows in this order and in these splits."""
        # An update in any order but that of the stored rows is many times slower.
        query = """
            UPDATE reports SET split = arranged.split, position = arranged.position FROM (
                SELECT reports.rowid AS row, incoming.* FROM reports JOIN incoming USING (id) WHERE dataset = ?
                ORDER BY row) AS arranged
            WHERE reports.rowid = arranged.row
        """
        if ids:
            self._with_incoming(query, {"id": ids, "split": splits, "position": list(range(len(ids)))}, dataset)

    def fates_for_generation(
        self, dataset: str, *, keeps_repeats: bool, shares: tuple[int, int] | None = None
    ) -> dict[str, Fate]:
        """What becomes of each report where it needs findings, but no impression. `shares` split it anew."""
        split = f"split_of(patient_id, {shares[0]:d}, {shares[1]:d})" if shares else "split"
        harmless = ["no_impression", "empty_impression", *(["repeated_report"] if keeps_repeats else [])]
        query = f"""
            SELECT id, {split},
                CASE WHEN findings = '' THEN 'no_findings' WHEN drop_reason NOT IN ? THEN drop_reason END
            FROM ({_FIRST_COPIES}) WHERE dataset = ?
        """
        rows = self.sql.execute(query, [harmless, dataset]).fetchall()
        return {key: Fate(split, reason) for key, split, reason in rows}

    def findings(self, dataset: str) -> dict[str, str]:
        return dict(self.sql.execute("SELECT id, findings FROM reports WHERE dataset = ?", [dataset]).fetchall())

    def has_impressions(self, dataset: str) -> bool:
        return bool(self._column("SELECT id FROM reports WHERE dataset = ? AND impression <> '' LIMIT 1", dataset))

    def rows(self, unit: str, dataset: str, split: str) -> Iterator[pa.RecordBatch]:
        """The kept ones, as of the last `commit`. Any thread may read them. `unit` is that of the dataset's task."""
        query = f"""
            SELECT own.id, {_UNITS[unit].columns}, other_columns FROM {_UNITS[unit].joined}
            WHERE own.dataset = ? AND own.split = ? AND own.drop_reason IS NULL
            ORDER BY position{"" if unit == "report" else ", own.id"}
        """
        with self.sql.cursor() as cursor:
            cursor.execute("USE radbench; SET enable_progress_bar = false")
            yield from cursor.sql(query, params=[dataset, split]).to_arrow_reader(16_384)

    def attrition(self, unit: str, dataset: str) -> dict[str, Any]:
        query = (
            f"SELECT drop_reason, count(*) FROM {_UNITS[unit].table} WHERE dataset = ? GROUP BY 1 ORDER BY 2 DESC, 1"
        )
        counts = dict(self.sql.execute(query, [dataset]).fetchall())
        return {"candidates": sum(counts.values()), "kept": counts.pop(None, 0), "dropped": counts}

    def exam_of(self, unit: str, dataset: str) -> dict[str, str | None]:
        """The modality and the anatomy, where all rows share them."""
        kept = f"FROM {_UNITS[unit].joined} WHERE own.dataset = ? AND own.drop_reason IS NULL"
        values = {name: self._column(f"SELECT DISTINCT {name} {kept}", dataset) for name in ("modality", "anatomy")}
        return {name: found[0] if len(found) == 1 else None for name, found in values.items()}

    def unknown_headers(self) -> dict[str, int]:
        """The commonest. A long one, or one of few patients, may be a name or a finding, so it is not shown."""
        query = """
            SELECT header, count(*) FROM unknown_headers WHERE len(split(header, ' ')) <= 4
            GROUP BY ALL HAVING count(DISTINCT patient_id) >= ? ORDER BY 2 DESC, 1 LIMIT ?
        """
        return dict(self.sql.execute(query, [_PATIENTS_OF_A_HEADER, _HEADERS_SHOWN]).fetchall())

    def commit(self) -> None:
        self.sql.execute("COMMIT; BEGIN")

    def save(self) -> None:
        self.sql.execute("COMMIT; CHECKPOINT")

    def _column(self, query: str, *parameters: Any) -> list[Any]:
        return [row[0] for row in self.sql.execute(query, parameters).fetchall()]

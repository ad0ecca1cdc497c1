import os
from pathlib import Path

import duckdb
import pyarrow as pa
import pytest

from radbench import RadbenchError, build_dataset, load_dataset
from radbench.core import workers
from radbench.curation import batched_source
from radbench.curation.batched_source import BatchedSource
from radbench.curation.database import staging
from radbench.curation.source import SOURCES, Candidate, Tally
from radbench.curation.sources import csv_blocks
from radbench.curation.sources.own_reports import OwnReports
from radbench.synthetic import source_files
from tests.helpers import write


@pytest.fixture(autouse=True)
def workers_start_at_once(monkeypatch):
    monkeypatch.setattr(workers, "START_SECONDS", 0)


def everything_in(folder):
    files = {path.relative_to(folder): path.read_bytes() for path in Path(folder).glob("*/*")}
    with duckdb.connect(f"{folder}/radbench.duckdb", read_only=True) as sql:
        return files, {table: sql.sql(f"FROM {table}").fetchall() for table in staging.TABLES}


def test_no_output_depends_on_the_number_of_workers(monkeypatch):
    source_files.write_mimic_iii("mimic", 20)
    source_files.write_mimic_cxr("mimic", 60)
    in_one_batch = build_dataset(mimic_dir="mimic", out="whole")
    monkeypatch.setattr(batched_source, "REPORTS_PER_BATCH", 16)
    monkeypatch.setattr(csv_blocks, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(staging, "_BYTES_PER_INSERT", 50_000)
    one, two = (build_dataset(mimic_dir="mimic", out=f"by-{count}", workers=count) for count in (1, 2))
    assert one == two == in_one_batch
    assert everything_in("by-1") == everything_in("by-2")


def test_a_table_is_parsed_by_workers_with_the_same_rows_and_errors(monkeypatch):
    class Signed(OwnReports):
        def other_columns_of(self, cells):
            return {"process": str(os.getpid())}

    rows = [f"n{at // 2},p{at // 6},,ward {at},FINDINGS: Nodule {at // 2}. IMPRESSION: Stable.\n" for at in range(40)]
    table = write("ward.csv", "id,patient_id,split,ward,text\n" + "".join(rows))
    monkeypatch.setattr(batched_source, "REPORTS_PER_BATCH", 7)
    one, two = (build_dataset(reports=table, out=f"by-{count}", workers=count) for count in (1, 2))
    assert one == two and everything_in("by-1") == everything_in("by-2")
    assert two.manifests["ward"]["attrition"]["dropped"] == {"repeated_report": 20}
    monkeypatch.setitem(SOURCES, "reports", Signed)
    build_dataset(reports=table, workers=2)
    assert str(os.getpid()) not in set(load_dataset("ward").process)
    write(table, Path(table).read_text().replace(",,ward 30", ",someday,ward 30"))
    with pytest.raises(RadbenchError, match=r"ward\.csv, line 32"):
        build_dataset(reports=table, workers=2)


def test_a_source_of_a_notebook_is_parsed_by_workers_and_its_errors_come_back(monkeypatch):
    class Lines(BatchedSource):
        name = "lines"

        def batches(self):
            yield from enumerate(self.path.read_text().splitlines())
            yield Tally({"told by the reader": 1})

        def parse_batch(self, batch):
            number, line = batch
            if not line:
                raise RadbenchError(f"Line {number + 1} is empty. Try other --reports.")
            report = self.request.recipe.parse(f"FINDINGS: {line}\nIMPRESSION: Process {os.getpid()}")
            return [Candidate("lines", f"n{number}", "p", None, None, number, report), Tally({"told by a worker": 1})]

    monkeypatch.setitem(SOURCES, "lines", Lines)
    build = build_dataset(sources={"lines": write("lines.txt", "One.\nTwo.\nThree.\n")}, workers=2)
    rows = load_dataset("lines")
    assert list(rows.findings) == ["One.", "Two.", "Three."] and f"Process {os.getpid()}" not in set(rows.impression)
    assert build.passed_over == {"lines.txt": {"told by a worker": 3, "told by the reader": 1}}
    with pytest.raises(RadbenchError, match=r"^Line 2 is empty. Try other reports=\.$"):
        build_dataset(sources={"lines": write("lines.txt", "One.\n\n\n")}, workers=2)


def test_the_database_lets_go_of_what_was_inserted():
    database, before = staging.Staging(Path("radbench.duckdb")), pa.total_allocated_bytes()
    with database.sql:
        database.insert("sections", {"body": ["x" * 1000] * 1000})
        assert pa.total_allocated_bytes() < before + 100_000

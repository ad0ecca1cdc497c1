import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from radbench.core import files, limits
from radbench.core.archives import members
from radbench.core.files import atomic_file, atomic_folder, locked, write_text
from radbench.core.spreadsheets import csv_text
from tests.helpers import files_limited_to, refused, snapshot, write


def test_a_failed_write_leaves_the_old_file_and_nothing_else():
    write_text("a.txt", "old")
    with pytest.raises(KeyboardInterrupt), atomic_file("a.txt") as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    with refused("disk is full"), files_limited_to(100):
        write_text("a.txt", "new" * 1000)
    assert snapshot(".") == {Path("a.txt"): b"old"}


def test_what_a_killed_writer_left_is_swept():
    write(".a.txt.partial-4194305", "half")
    write_text("a.txt", "new")
    assert snapshot(".") == {Path("a.txt"): b"new"}


@pytest.mark.parametrize("can_exchange", [True, False])
def test_a_folder_is_replaced_whole(can_exchange, monkeypatch):
    if not can_exchange:
        monkeypatch.setattr(files, "_exchange", lambda *paths: False)
    write("site/old.txt", "old")
    with atomic_folder("site") as scratch:
        write(scratch / "new.txt", "new")
    assert snapshot(".") == {Path("site/new.txt"): b"new"}


def test_a_second_writer_is_told():
    with locked("run"), refused("Another radbench process"), locked("run", wait=False):
        pass


def test_an_archive_over_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 1000)
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big", "0" * 2000)
    with tarfile.open("a.tgz", "w:gz") as archive:
        member = tarfile.TarInfo("big")
        member.size = 2000
        archive.addfile(member, io.BytesIO(b"0" * 2000))
    for name in ("a.zip", "a.tgz"):
        with refused("more than the limit"):
            list(members(Path(name), bool))


def test_a_spreadsheet_gets_no_formula():
    assert csv_text([["=1+1", "@x", "-a", " +b", "-1", -1, "a=b"]]) == "'=1+1,'@x,'-a,' +b,-1,-1,a=b\n"

import hashlib
import random

import pytest

from radbench import download
from radbench.core import downloads
from radbench.core.downloads import Download
from tests.file_server import serving
from tests.helpers import files_limited_to, refused, write

CONTENT = random.Random(0).randbytes(400_000)
ITEM = Download("http://127.0.0.1:9/reports.tgz", hashlib.sha256(CONTENT).hexdigest())


@pytest.fixture(autouse=True)
def _local_download(monkeypatch, empty_cache):
    monkeypatch.setattr(downloads, "DOWNLOADS", {"openi": ITEM})
    monkeypatch.setattr(downloads, "FIRST_PAUSE_SECONDS", 0)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.mark.parametrize(
    ("script", "starts"),
    [((), [0]), ((503, "cut", "cut"), [0, 0, 200_000, 300_000]), (("cut", "no ranges"), [0, 200_000])],
)
def test_a_download_retries_resumes_and_is_fetched_once(script, starts):
    with serving(CONTENT, script) as (url, requests):
        assert download("openi", url=url).read_bytes() == download("openi", url=url).read_bytes() == CONTENT
    assert requests == starts


@pytest.mark.parametrize("part", [b"wrong start", CONTENT], ids=["wrong", "complete"])
def test_an_old_part_does_no_harm(part):
    write(f"{ITEM.path}.part", part)
    with serving(CONTENT) as (url, _):
        assert download("openi", url=url).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("content", "script", "message"),
    [
        (b"other", (), "SHA-256"),
        (CONTENT, (404,), "HTTP 404.*save it as"),
        (CONTENT, [500] * 5, "HTTP 500"),
        (CONTENT, ("page",), "web page"),
    ],
    ids=["hash", "absent", "broken", "portal"],
)
def test_a_failed_download_leaves_no_file(content, script, message):
    with serving(content, script) as (url, _), refused(message):
        download("openi", url=url)
    assert not ITEM.path.exists()


def test_a_download_goes_on_after_a_full_disk():
    with serving(CONTENT) as (url, requests):
        with refused("disk is full"), files_limited_to(100_000):
            download("openi", url=url)
        assert download("openi", url=url).read_bytes() == CONTENT
    assert requests == [0, 100_000]

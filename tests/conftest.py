import json
import os
import random
import shutil
import socket
import tarfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import radbench
from radbench.synthetic import source_files
from radbench.synthetic.reports import ANATOMIES, invent_study

# Tiny models are fastest on one thread, and the tests run side by side.
os.environ["OMP_NUM_THREADS"] = "1"
for variable in [name for name in os.environ if name.startswith("RADBENCH_") and name != "RADBENCH_TEST_DATA"]:
    del os.environ[variable]
SHARED = Path(os.environ["RADBENCH_TEST_DATA"]).resolve() if os.environ.get("RADBENCH_TEST_DATA") else None

collect_ignore = ["radeval"]  # unless it is named, as `make test-radeval` does

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_sessionfinish(session):
    """In CI a skipped test fails the run, or a check could stop running and nobody would know."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") == "true" and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nA skipped test fails the run when CI=true.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["RADBENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("RADBENCH_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def no_sockets(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail("the network was touched")

    for name in ("getaddrinfo", "gethostbyname", "create_connection"):
        monkeypatch.setattr(socket, name, refuse)
    monkeypatch.setattr(socket.socket, "__init__", refuse)


@pytest.fixture(scope="session")
def shared():
    if SHARED is None or not SHARED.is_dir():
        pytest.skip("RADBENCH_TEST_DATA does not name the folder with Open-i and the conformance files")
    return SHARED


@pytest.fixture(scope="session")
def openi(shared, tmp_path_factory):
    """The folder of the real Open-i dataset, and of its clin-summ split."""
    folder = tmp_path_factory.mktemp("openi")
    radbench.build_dataset(openi=shared / "openi/NLMCXR_reports.tgz", reports=shared / "openi/clin-summ", out=folder)
    return folder


@pytest.fixture(scope="session")
def openi_pairs(openi):
    """Real predictions and references: each test report's findings, beside those of the next."""
    texts = list(radbench.load_dataset("openi", "test", data=openi)["findings"])
    return texts[1:], texts[:-1]


@pytest.fixture(scope="session", params=["invented", "openi"])
def report_pairs(request):
    """Predictions and references that need no outside data, and then real ones, for their untidy language."""
    if request.param == "openi":
        return request.getfixturevalue("openi_pairs")
    rng = random.Random(0)
    studies = [invent_study(rng, anatomy) for anatomy in ANATOMIES for _ in range(40)]
    texts = [" ".join(study[rng.randrange(3) :]) for study in rng.sample(studies, len(studies))]
    return texts[1:], texts[:-1]


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """Invented datasets: clinic, and two of MIMIC-III with a train split and one without."""
    folder = tmp_path_factory.mktemp("invented")
    source_files.write_mimic_iii(folder, 120, ["CT HEAD", "CT CHEST", "MR SPINE"])
    radbench.build_dataset(
        mimic_dir=folder, reports=source_files.write_reports(folder / "clinic.csv", 500), out=folder / "data"
    )
    return folder / "data"


@pytest.fixture(scope="session")
def image_data(tmp_path_factory):
    """The folder of mimic-cxr-images, made of phantoms."""
    folder = source_files.write_mimic_cxr(tmp_path_factory.mktemp("phantoms"), 400, phantom_size=64)
    radbench.build_dataset(mimic_dir=folder, images=folder, out=folder / "data")
    return folder / "data"


@pytest.fixture(scope="session")
def toy_model(tmp_path_factory):
    from radbench.synthetic.toy_models import write_toy_model

    root = tmp_path_factory.mktemp("toy-models")
    return lambda kind: root / kind if (root / kind).exists() else write_toy_model(root / kind, kind)


@pytest.fixture(scope="session")
def radgraph_archive(toy_model, tmp_path_factory):
    from tests.stand_ins import write_radgraph_archive

    return write_radgraph_archive(tmp_path_factory.mktemp("radgraph"), "radgraph", toy_model("bert"))


@pytest.fixture(scope="session")
def chexbert_weights(toy_model, tmp_path_factory):
    from tests.stand_ins import write_chexbert_weights

    return write_chexbert_weights(tmp_path_factory.mktemp("chexbert"), toy_model("bert"))


@pytest.fixture(scope="session")
def summarizer(data, tmp_path_factory):
    """A run of a tiny l2 that has half learnt its task."""
    from tests.helpers import TINY

    return radbench.train(
        "l2", "clinic", tmp_path_factory.mktemp("l2") / "run", settings=TINY | {"epochs": 8}, data=data
    ).folder


@pytest.fixture
def predictions(data, tmp_path):
    radbench.predict("1nn", "clinic", out=tmp_path / "1nn.jsonl", data=data)
    return tmp_path / "1nn.jsonl"


@pytest.fixture
def edit_json():
    def edit(path, change):
        document = json.loads(Path(path).read_text())
        change(document)
        Path(path).write_text(json.dumps(document))

    return edit


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH, and CHROMIUM is not set")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    """A browser tab. The test fails if it logs an error, opens a dialog or asks for anything but a local file."""
    tab, faults = browser.new_page(), []
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("dialog", lambda dialog: (faults.append("dialog"), dialog.dismiss()))
    tab.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield tab
    tab.close()
    assert faults == []


@pytest.fixture
def java():
    if not shutil.which("java"):
        pytest.skip("METEOR needs Java, and there is none on the PATH")


if not hasattr(tarfile, "data_filter"):
    # Python before 3.11.4 lacks extractall's `filter`, which tests/release passes. Those tests must not change.
    _extractall = tarfile.TarFile.extractall
    tarfile.TarFile.extractall = lambda *args, filter=None, **kwargs: _extractall(*args, **kwargs)

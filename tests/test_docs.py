"""The manual's examples run, in order, and its links and signatures are true."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import radbench
from radbench.core.downloads import DOWNLOADS
from radbench.metrics.base import Options
from radbench.metrics.registry import METRICS, create_metric
from tests.helpers import ROOT, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "(?:bash|python)")], ids=lambda page: page.name
)
def test_the_examples_run(page, shared, empty_cache):
    radbench.build_dataset(openi=write(DOWNLOADS["openi"].path, (shared / "openi/NLMCXR_reports.tgz").read_bytes()))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for language, interpreter in (("bash", ["bash", "-e", "-c"]), ("python", [sys.executable, "-c"])):
        done = subprocess.run(
            [*interpreter, "\n".join(examples(page, language))], env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or re.search(rf"(?im)^#+ {anchor.replace('-', '[ -]')}$", target.read_text()), anchor


def test_the_signatures_are_the_documented_ones(radgraph_archive, chexbert_weights, toy_model, java):
    options = Options(
        radgraph_path=radgraph_archive, chexbert_path=chexbert_weights, bertscore_path=toy_model("distilbert")
    )
    manual = (ROOT / "docs/metrics.md").read_text().replace("\\|", "|")
    for metric in (create_metric(name, options) for name in METRICS):
        assert f"`{re.sub('[0-9a-f]{16}', 'HASH', metric.signature(metric.headline[0]))}`" in manual

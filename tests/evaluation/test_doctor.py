import pytest

import radbench
from radbench.evaluation import verify
from radbench.evaluation.reference_tools import REFERENCES
from radbench.metrics import rouge_coco
from tests.helpers import cli


@pytest.mark.filterwarnings("ignore")
def test_verify_holds_every_metric_to_its_reference(radgraph_archive, chexbert_weights, toy_model, java):
    report = radbench.doctor(
        verify=True,
        radgraph_path=radgraph_archive,
        chexbert_path=chexbert_weights,
        bertscore_path=toy_model("distilbert"),
    )
    assert {row["metric"]: row.get("reason", row["status"]) for row in report["verified"]} == dict.fromkeys(
        REFERENCES, "agrees"
    )


def test_verify_fails_on_a_difference_and_skips_what_cannot_run(monkeypatch):
    monkeypatch.setattr(verify, "REFERENCES", {name: REFERENCES[name] for name in ("rougeL-coco", "radgraph")})
    monkeypatch.setattr(rouge_coco, "BETA", 1)
    result = cli("doctor", "--verify", code=1)
    assert (
        "differs from the reference for rougeL-coco" in result.stderr
        and "skipped: radgraph needs its weights" in result.stdout
    )

"""RadGraph's entities and relations, for a user's own analysis."""

from typing import Any

from radbench.core.columns import TEXT, Column
from radbench.core.files import PathLike, refuse_to_overwrite, write_json_lines
from radbench.evaluation.submissions import Source, is_path, read_texts
from radbench.metrics.base import Options
from radbench.metrics.radgraph.annotator import Annotator

ANY_TEXT = Column("text", (*TEXT.aliases, "prediction", "reference", "findings", "impression"))


def annotate(
    texts: Source,
    *,
    out: PathLike | None = None,
    radgraph_model: str = "radgraph",
    radgraph_path: PathLike | None = None,
) -> list[dict[str, Any]]:
    """Each text's id and annotation, in the layout of the RadGraph dataset. `out` names a JSON Lines file."""
    refuse_to_overwrite([out], [texts] if is_path(texts) else [])
    annotator = Annotator(Options(radgraph_model=radgraph_model, radgraph_path=radgraph_path))
    by_id = read_texts(texts, ANY_TEXT).by_id
    graphs = annotator.graphs(list(by_id.values()))
    annotations = [{"id": key} | graph.as_annotation() for key, graph in zip(by_id, graphs, strict=True)]
    if out:
        write_json_lines(out, annotations)
    return annotations

"""Tables as JSON Lines or as one JSON document, in the shapes that this field's tools write."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from radbench.core import limits
from radbench.core.errors import RadbenchError, count_of, first_few, warn
from radbench.core.files import PathLike
from radbench.core.text_files import lines_of, parse_json, read_json, start_of, suffix_of
from radbench.io.columns import Column, locate
from radbench.io.records import Table, numbered


def read_json_table(path: PathLike, columns: Sequence[Column]) -> Table:
    if _is_json_lines(path, columns):
        lines = enumerate(lines_of(path), 1)
        rows: Iterable[tuple[str, Any]] = (
            (f"line {number}", parse_json(line, path, number)) for number, line in lines if not line.isspace()
        )
    else:
        rows = numbered(_rows_in(read_json(path), columns))
    return Table.of_objects(_with_answers(rows, path), str(path))


def _is_json_lines(path: PathLike, columns: Sequence[Column]) -> bool:
    first, _, rest = start_of(path, 2 * limits.REPORT_CHARACTERS).lstrip().partition("\n")
    try:
        value = json.loads(first, strict=False)
    except (ValueError, RecursionError):
        return first.startswith('{"') and suffix_of(path) in (".jsonl", ".ndjson")
    if not isinstance(value, dict):
        return False
    is_flat = not any(isinstance(cell, dict) or (isinstance(cell, list) and len(cell) > 1) for cell in value.values())
    return bool(rest.strip()) or (is_flat and bool(locate(list(value), columns)))


def _rows_in(document: Any, columns: Sequence[Column]) -> list[Any]:
    """The rows of an array, of arrays under keys, of whole columns, or of an object from id to value."""
    key, value = columns[0].name, columns[1].name
    if isinstance(document, list):
        return [{value: row} if isinstance(row, str) else row for row in document]
    if not isinstance(document, dict):
        return [document]
    groups = {name: rows for name, rows in document.items() if isinstance(rows, list) and rows}
    groups = {name: rows for name, rows in groups.items() if all(isinstance(row, dict) for row in rows)}
    if "annotations" in groups:  # COCO's, where `id` only numbers the captions
        return [{name: cell for name, cell in row.items() if name != "id"} for row in groups["annotations"]]
    if not locate(list(document), columns[:1]) and groups:
        return [{"split": name, **row} if len(groups) > 1 else row for name in groups for row in groups[name]]
    if not locate(list(document), columns):
        return [
            {key: name, **row} if isinstance(row, dict) else {key: name, value: row} for name, row in document.items()
        ]
    cells = [dict(enumerate(column)) if isinstance(column, list) else column for column in document.values()]
    if all(isinstance(column, dict) and column.keys() == cells[0].keys() for column in cells):  # as pandas writes it
        return [dict(zip(document, (column[row] for column in cells), strict=True)) for row in cells[0]]
    return [document]


def _with_answers(rows: Iterable[tuple[str, Any]], path: PathLike) -> Iterator[tuple[str, Any]]:
    """A row of OpenAI's batch output becomes its id and its answer. Other rows stay as they are."""
    failed, cut = [], []
    for place, row in rows:
        if not (isinstance(row, dict) and "custom_id" in row and isinstance(row.get("response", ""), dict | None)):
            yield place, row
        elif (answer := _answer_in(row["response"])) is None:
            failed.append(row["custom_id"])
        else:
            cut += [row["custom_id"]] if answer[1] else []
            yield place, {"custom_id": row["custom_id"], "response": answer[0]}
    if failed:
        raise RadbenchError(
            f"{count_of(len(failed), 'request')} in {path} failed, and got no answer: {first_few(failed)}. "
            "Send them again, and put the new lines in place of theirs."
        )
    if cut:
        warn(f"{count_of(len(cut), 'answer')} in {path} ended at the token limit: {first_few(cut)}.")


def _answer_in(response: Any) -> tuple[Any, bool] | None:
    """Its text and whether it was cut, from a chat, a completion or the Responses API."""
    try:
        body = response["body"]
        if "choices" in body:
            choice = body["choices"][0]
            text = choice["message"]["content"] if "message" in choice else choice["text"]
            return text, choice.get("finish_reason") == "length"
        parts = [part for item in body["output"] if item["type"] == "message" for part in item["content"]]
        return "".join(part.get("text", "") for part in parts), body.get("status") == "incomplete"
    except (LookupError, TypeError, AttributeError):
        return None

"""build-dataset beside the authors' way: gunzip, pandas.read_csv and a Python loop.

python benchmarks/speed/build.py FOLDER_WITH_NOTEEVENTS_CSV_GZ RADIOLOGIST_TABLE_JSON
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import describe_machine, report, require_agreement, time_function, time_radbench

HEADER = re.compile(r"\n ([A-Z ()/,-]+):\s")


def peer(notes: Path, table_file: Path, scratch: Path) -> dict[str, tuple[str, str]]:
    import pandas as pd

    table = json.loads(table_file.read_text())
    aliases = {spelling: name for name, spellings in table["header_aliases"].items() for spelling in spellings}
    with (scratch / "notes.csv").open("wb") as file:
        subprocess.run(["gunzip", "-c", notes], stdout=file, check=True)
    frame = pd.read_csv(scratch / "notes.csv", low_memory=False)
    frame = frame[frame.CATEGORY == "Radiology"]
    pairs = {}
    for pair, descriptions in table["exam_descriptions"].items():
        rows = frame[frame.DESCRIPTION.isin(descriptions)]
        preferred = [header for header, _ in table["findings_headers"][pair]]
        for row_id, text in zip(rows.ROW_ID, rows.TEXT, strict=True):
            if found := peer_parse(text, aliases, preferred):
                pairs[f"mimic-iii:{row_id}"] = found
    return pairs


def peer_parse(text: str, aliases: dict[str, str], preferred: list[str]) -> tuple[str, str] | None:
    if "FINAL REPORT" not in text:
        return None
    text = re.sub(r"(?s)\(Over\).*?\(Cont\)", "", text[text.index("FINAL REPORT") :])
    names, bodies, start, match = ["preamble"], [], 0, HEADER.search(text)
    while match:
        names.append(aliases.get(match[1].lower(), match[1].lower()))
        bodies.append(text[start : match.start()])
        start = match.end()
        match = HEADER.search(text, max(text.find("\n", start), start))
    bodies = [" ".join(body.lower().replace("\n", "").split()) for body in [*bodies, text[start:]]]
    if names.count("impression") != 1:
        return None
    impression = bodies[names.index("impression")]
    names.remove("impression")
    findings = next((body for name in preferred if name in names and (body := bodies[names.index(name)])), None)
    return (
        (re.sub(r"\[\*\*.*?\*\*\]", "___", findings), re.sub(r"\[\*\*.*?\*\*\]", "___", impression))
        if findings
        else None
    )


def decompress(notes: Path) -> None:
    from isal import igzip

    with igzip.open(notes) as file:
        while file.read(2**22):
            pass


def main(folder: Path, table: Path) -> None:
    import radbench

    describe_machine()
    notes = (folder / "NOTEEVENTS.csv.gz").resolve()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        floor = time_function(decompress, notes)
        ours = {
            recipe: time_radbench(
                "build-dataset", "--mimic-dir", notes, "--recipe", recipe, *extra, "--out", scratch / recipe
            )
            for recipe, extra in (("clean", []), ("paper", ["--section-map", table]))
        }
        theirs = time_function(peer, notes, table, scratch)
        built = radbench.load_dataset("mimic-iii-*", data=scratch / "paper")
        require_agreement(
            {row.id: (row.findings, row.impression) for row in built.itertuples()} == theirs.output, "the pairs"
        )
    print(f"{len(built):,} pairs agree. Decompression alone takes {floor.seconds:.2f} s.")
    for recipe, timing in ours.items():
        report(f"build-dataset --recipe {recipe}", timing, theirs)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:3]))

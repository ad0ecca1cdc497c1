"""Python before 3.11.5, which Debian 12 has, matches `(?:...)*+` wrongly. `(?>(?:...)*)` means the same, and works."""

import re

from tests.helpers import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{+[\d,]+\}+)\+")


def test_no_pattern_repeats_a_group_possessively():
    assert all(map(POSSESSIVE_GROUP.search, ["(?:ab)*+", "(?:ab)?+", "(?:ab){0,2}+"]))
    files = [*(ROOT / "radbench").rglob("*.py"), *(ROOT / "radbench").rglob("*.toml")]
    assert [path for path in files if POSSESSIVE_GROUP.search(path.read_text(encoding="utf-8"))] == []

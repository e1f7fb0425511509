"""The manual's pages, as the files that they have a reader save and the commands that they show."""

import re
import shlex
from pathlib import Path

import numpy as np

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.S | re.M)
SAVED = re.compile(r"Save this as `([^`]+)`[^\n]*\n\n```\w+\n(.*?)^```$", re.S | re.M)


def page(name):
    return (ROOT / "docs" / f"{name}.md").read_text()


def blocks(text, *languages):
    return [body for language, body in BLOCK.findall(text) if language in languages]


def saved_files(text):
    return dict(SAVED.findall(text))


def transcripts(text):
    """Each command after a $, as its words, with the output that is shown for it."""
    parts = (re.split(r"^\$ ", body, flags=re.M)[1:] for body in blocks(text, "console"))
    shown = (part.partition("\n") for one in parts for part in one)
    return [(shlex.split(command), output) for command, _, output in shown]


def assert_shows(output, table):
    """The output has the table's columns, and its numbers to within a tenth of their size."""
    assert re.findall(r"\w+", output)[: table.num_columns] == table.column_names
    shown = np.array(re.findall(r"(?<![\w.])-?\d[\d.]*", output.replace(",", "")), float)
    for row in table.to_pylist():
        for value in row.values():
            if isinstance(value, float | int):
                assert np.isclose(shown, value, rtol=0.1, atol=0.1).any(), row

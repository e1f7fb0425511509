"""The manual is true: its links, specs, commands and reference, and its examples on tables."""

import json
import re
import shlex

import numpy as np
import pytest
from typer import Context
from typer.main import get_command

import liftmart
from docs.reference.generate import pages
from examples import corner_shop
from liftmart.cli.main import app
from liftmart.spec.reading import parse_spec
from tests.manual import BLOCK, PAGES, assert_shows, blocks, page, saved_files, transcripts

each_page = pytest.mark.parametrize("file", PAGES, ids=lambda file: file.name)


def anchors(file):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", file.read_text()), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(file):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", BLOCK.sub("", file.read_text())):
        path, _, anchor = link.partition("#")
        target = file.parent / path if path else file
        assert target.exists() and (not anchor or anchor in anchors(target)), link


@each_page
def test_specs_and_commands_are_accepted(file):
    text = file.read_text()
    for spec in blocks(text, "json"):
        if spec.startswith("{"):
            parse_spec(json.loads(spec), file.name)
    script = "".join(blocks(text, "sh", "console")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|^\$ |&& )liftmart (.*?)(?= &&|$)", script, re.M):
        name, *words = shlex.split(line, comments=True)
        command = get_command(app).commands[name]
        command.make_parser(Context(command, **command.context_settings)).parse_args(words)


def test_the_reference_is_what_make_docs_writes():
    for file, text in pages().items():
        assert file.read_text() == text


@pytest.mark.parametrize(
    ("name", "analysis", "truth"),
    [
        ("recipes", "mail_test", {"letter": 3, "coupon": 2 + 14 * 59 / 120}),
        ("recipes", "next_mailing", {}),
        ("difference_in_differences", "refits", {"refitted": 50}),
        ("instruments", "app", {"installed": 20}),
        ("doses", "discounts", {}),
    ],
)
def test_examples_on_tables_give_what_is_shown(name, analysis, truth):
    spec = json.loads(saved_files(page(name))[f"specs/{analysis}.json"])
    result = liftmart.estimate(getattr(corner_shop, spec["table"])(np.random.default_rng(0)), spec)
    att = result.att.set_index("action")
    assert set(att.status) == {"ok"}
    assert all(
        att.ci_low[action] < effect < att.ci_high[action] for action, effect in truth.items()
    )
    queries = [one for one in transcripts(page(name)) if f"'{analysis}'" in one[0][2]]
    assert queries
    for words, output in queries:
        if "--out" not in words:
            assert_shows(output, result._local.query(words[2]))

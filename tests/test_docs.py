"""The manual's examples, run as CONTRIBUTING.md describes."""

import re
import shlex
import subprocess
import sys

import pytest
from markdown_it import MarkdownIt

from goldgate.cli.main import cli
from goldgate.project import ProjectSettings, load_project
from support.installed import CHECKOUT
from support.processes import goldgate, write_files

PAGES = [CHECKOUT / "README.md", CHECKOUT / "CONTRIBUTING.md", *sorted((CHECKOUT / "docs").glob("*.md"))]


def blocks(page):
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if token.type == "fence":
            language, title = re.fullmatch(r'(\w*)(?: title="(.+)")?', token.info).groups()
            yield language, title, token.content, f"{page.name}:{token.map[0] + 1}"


def examples(wanted):
    found = (block for page in PAGES for block in blocks(page))
    return [pytest.param(text, id=place) for language, title, text, place in found if wanted(language, title)]


@pytest.mark.parametrize("text", examples(lambda language, title: language == "python" and not title))
def test_an_example_runs(text, tmp_path):
    write_files(tmp_path, {"example.py": text})
    done = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("text", examples(lambda language, title: language == "python" and title))
def test_a_file_compiles(text):
    assert compile(text, "example", "exec")


@pytest.mark.parametrize("text", examples(lambda _, title: title == "goldgate.yaml"))
def test_a_project_file_is_valid(text, tmp_path):
    assert load_project(write_files(tmp_path, {"goldgate.yaml": text})).settings != ProjectSettings()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if 'sh title="session"' in page.read_text("utf-8")], ids=lambda page: page.name
)
def test_a_session_ends_as_it_says(page, tmp_path):
    for _, title, text, place in blocks(page):
        if title == "session":
            for line in text.splitlines():
                done = goldgate(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
                code = re.search(r"exit (\d)$", line)
                assert done.returncode == (int(code[1]) if code else 0), (place, line, done.stdout, done.stderr)
        elif title:
            write_files(tmp_path, {title: text})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (path or page.name)
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_names_every_command_and_key():
    reference = (CHECKOUT / "docs" / "reference.md").read_text("utf-8")
    names = [*cli.list_commands(None), *ProjectSettings.model_fields]
    assert [name for name in names if not re.search(rf"`{name}[` ]", reference)] == []

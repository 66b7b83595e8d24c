"""The manual's examples run, and the README's links lead somewhere. MkDocs checks the others."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"


def examples(text):
    return re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def programs():
    """A page's examples are one program. So is each section of the published ones."""
    texts = {page.name: page.read_text("utf-8") for page in [README, *ROOT.glob("docs/*.md")]}
    for section in (ROOT / "tests/published_examples.md").read_text("utf-8").split("\n## "):
        texts[f"published-{section.split()[0]}"] = section
    return {name: "\n".join(examples(text)) for name, text in texts.items() if examples(text)}


PROGRAMS = programs()


@pytest.mark.parametrize("name", sorted(PROGRAMS))
def test_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(compile(PROGRAMS[name], name, "exec"), {})


def test_the_readme_links_to_files_and_headings():
    broken = []
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", README.read_text("utf-8")):
        target = ROOT / name if name else README
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append((name, anchor))
    assert not broken


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

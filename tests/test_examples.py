"""The README's worked examples, on their real tables and at their real budgets."""

import re
import runpy
import shlex

import pytest

from tests.grid.common import command
from tests.support import ROOT
from tests.test_docs_commands import WORKED

pytestmark = pytest.mark.xdist_group("the worked examples")
README = (ROOT / "README.md").read_text()
EXAMPLES = {part.split("\n")[0]: part for part in WORKED.search(README)[0].split("\n### ")[1:]}
EXPLAINING = EXAMPLES.pop("Explain an XGBoost model by two formulas")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder := tmp_path_factory.mktemp("examples"))
        runpy.run_path(str(ROOT / "examples" / "tables.py"), run_name="__main__")
    return folder


def fenced(language, text):
    return "".join(re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S))


def printed(text, capsys):
    exec(fenced("python", text), {})
    output = capsys.readouterr().out
    for line in fenced("sh", text).replace("\\\n", "").splitlines():
        status, more, said = command(capsys, *shlex.split(line)[1:])
        assert status == 0, said
        output += more
    return output


@pytest.mark.parametrize("title", EXAMPLES)
def test_a_worked_example_prints_what_the_readme_shows(title, folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    output = printed(EXAMPLES[title], capsys)
    for excerpt in fenced("text", EXAMPLES[title]).split("...\n"):
        assert excerpt in output, output


@pytest.mark.filterwarnings("ignore:Outside the training range")
def test_two_formulas_explain_xgboost(folder, monkeypatch, capsys):
    """XGBoost's own predictions differ between its versions, and so may the formulas."""
    monkeypatch.chdir(folder)
    *formulas, agreement = printed(EXPLAINING, capsys).splitlines()
    assert len(formulas) == 2
    assert int(re.search(r"(\d+)%", agreement)[1]) >= 92
    assert (folder / "churn.png").exists()


@pytest.mark.parametrize(
    ("page", "flags"),
    [
        ("README.md", "--max-terms 3"),
        ("docs/model.md", "diabetes --max-terms 4"),
    ],
)
def test_a_page_begins_with_a_whole_result(page, flags, capsys):
    assert f"```text\n{command(capsys, 'run', *flags.split())[1]}```" in (ROOT / page).read_text()

import json

import pytest
import typer
from typer.testing import CliRunner

from mbmo.cli.portfolio import portfolio


@pytest.fixture
def run(tmp_path):
    path = tmp_path / "fronts.csv"
    path.write_text("solver,error,seconds\nslow,0.1,50\n[bold]quick,0.3,2\npoor,0.3,60\n")
    app = typer.Typer()
    app.command()(portfolio)
    return lambda *options: CliRunner().invoke(app, [str(path), *options], catch_exceptions=False)


def test_json_is_alone_on_standard_output(run):
    result = run("--json")
    answer = json.loads(result.stdout)
    assert (answer["portfolio"], answer["dropped"]) == (["slow", "[bold]quick"], ["poor"])
    assert "no 'replication' column" in result.stderr


def test_tables_show_names_as_they_are(run):
    lines = [" ".join(line.split()) for line in run().stdout.splitlines()]
    assert "data [bold]quick 0.2 to 0.3 2 to 2" in lines
    assert lines[-1] == "Portfolio: slow, [bold]quick"

"""The worked example with no server, which is quick enough to cut the power at every moment."""

import itertools
import shutil
import subprocess
import sys
from decimal import Decimal

import pytest

from wakeful import demo
from wakeful.config import load_config
from wakeful.demo.reviewer import review
from wakeful.demo.specialist import specialist
from wakeful.sdk.testing import Trial

ANSWERS = {"Choose which incident to review": "INC-102: Search served stale results"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "config.toml").write_text(demo.prepare(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_its_config_is_valid_and_preparing_it_loads_no_sdk(folder):
    assert set(load_config(folder / "config.toml").agents) == {"demo", "specialist"}
    script = "import sys, wakeful.demo; sys.exit('wakeful.sdk' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


def test_a_power_cut_at_any_moment_gives_the_same_result(folder):
    for moment in itertools.count():
        trial = Trial(review, answers=ANSWERS, agents={"specialist": specialist})
        cut = trial.run(demo.PROMPT, cut_power_at=moment) == "interrupted"
        assert not cut or trial.resume() == "finished"
        [exported] = (folder / "exports").iterdir()
        assert exported.read_text() == trial.current("report.md").content
        assert "Severity: low" in exported.read_text()
        assert [version.final for version in trial.artifacts["report.md"]] == [False, True]
        assert (trial.cost, len(trial.subtasks)) == (Decimal("0.06"), 1)
        assert trial.effects == {"Export the report": "done"}
        shutil.rmtree(folder / "exports")
        if not cut:
            break
    assert moment > 30


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ('{"incident": "INC-102", "severity": "dire"}', "Invalid enum value 'dire'"),
        ('{"incident": "X", "severity": "low", "cause": "", "actions": [""]}', "not about INC-102"),
    ],
)
def test_an_invalid_assessment_is_kept_out_of_the_report(text, reason):
    async def careless(task, prompt):
        await task.artifact("assessment.json", text, final=True)

    trial = Trial(review, answers=ANSWERS, agents={"specialist": careless}, decisions=["skip"])
    assert trial.run(demo.PROMPT) == "finished"
    assert reason in trial.failures[0]["reason"]
    assert "No specialist has assessed" in trial.current("report.md").content

"""A signal takes one file."""

import shutil

from conftest import ROOT
from making import user, write_log

import auditor
from auditor.audit.detection import steps


def test_the_example_signal_needs_only_to_be_there(cli, tmp_path, monkeypatch):
    folder = shutil.copytree(ROOT / "auditor/audit/detection", tmp_path / "detection")
    shutil.copy(ROOT / "examples/new_signal.sql", folder / "17_signal_repeated_excuse.sql")
    monkeypatch.setattr(steps, "STEPS", steps.read_steps(folder))
    wish, sorry = user(food="thai") | {"matches": 2, "text": "Sorry, Thai"}, {"speaker": "system", "text": "Sorry."}
    once = write_log(tmp_path / "once.jsonl", [wish, sorry])
    twice = write_log(tmp_path / "twice.jsonl", [wish, sorry], [wish, sorry, wish, sorry])

    audit = auditor.detect(twice)
    assert audit.table("signals").rows() == [("d1", 3, 0, "repeated_excuse")]
    assert audit.dialogues["repeated_excuses"].to_list() == [0, 1]
    assert auditor.show(twice, "d1").turns[3].signals == ["repeated_excuse"]
    assert auditor.diff(once, twice).signals["repeated_excuse"].value == 0.5
    assert "repeated excuse in 1 dialogue" in cli("detect", twice, "--html", "report.html").out
    assert ">repeated excuse<" in (tmp_path / "report.html").read_text()

import numpy as np
import pytest
from making import asks, user, write_log

import auditor
from auditor import InputError


@pytest.fixture(params=["stays", "camrest"])
def domain(request, tmp_path):
    if request.param == "stays":
        return auditor.load_domain("stays")
    return auditor.import_domain("camrest", request.getfixturevalue("samples") / "pydial", tmp_path / "camrest")


def test_show_says_what_the_mask_blocked_when_the_dialogue_was_played(cli, domain, tmp_path):
    run = auditor.train("tam", domain=domain, epochs=60, noise=0.15, settings={"evaluation_dialogues": 5}, out="run")
    blocked = []

    def watched(features):
        scores = run.policy(features)
        blocked.append({run.record.actions[action] for action in np.flatnonzero(np.isinf(scores[0]))})
        return scores

    auditor.simulate("logs", 1, domain=domain, policy=watched, epsilon=1e-9, noise=0.15, seed=4)
    name = f"{domain.name}-4-0"
    shown = cli("show", "logs", name, "--run", "run", "--json").json["blocked"]
    assert [{entry["action"] for entry in turn} for turn in shown.values()] == blocked
    assert any(blocked)
    assert "The mask blocks, as it would" in cli("show", "logs", name, "--run", "run").out

    if domain.name == "stays":
        turns = [user(kind="cabin"), {"speaker": "system", "act": "joke"}, user(month="june"), asks("month")]
        assert list(auditor.masked_actions(write_log(tmp_path / "log.jsonl", turns), "d0", run)) == [3]
    else:
        log = write_log(tmp_path / "log.jsonl", [user(food="thai"), {"speaker": "system", "act": "bye"}])
        with pytest.raises(InputError, match="not a dialogue that the belief-state simulator played"):
            auditor.masked_actions(log, "d0", run)

import shutil

import numpy as np
import polars as pl
import pytest
from conftest import ROOT

import auditor
from auditor import InputError
from auditor.experiences.uptake import Uptake
from auditor.learning.estimates import agreement, risk
from auditor.learning.estimates.agreement import Agreements, Comparison, Decisions
from auditor.learning.estimates.strata import strata
from auditor.learning.estimates.weighting import estimate


def one_step(hard, agrees, success):
    """Dialogues of one action, in a state that is `hard` or not."""
    size = len(hard)
    ones, zeros = np.ones(size, np.int64), np.zeros(size, np.int64)
    return Comparison(
        Agreements(ones, agrees.astype(np.int64), zeros > 0, success.astype(float), np.where(success, 60.0, -30.0)),
        Decisions(np.arange(size), zeros, zeros, agrees, hard[:, None]),
    )


def test_dialogues_stand_in_for_those_like_them():
    # Half of the states are hard, and the policy fails there; but the logs take its action in only a tenth of them.
    hard, place = np.arange(2000) >= 1000, np.arange(2000) % 10
    agrees = np.where(hard, place == 0, place > 0)
    found = estimate(one_step(hard, agrees, agrees != hard), 30, Uptake())
    assert (found.success, found.reward, found.turns) == pytest.approx((0.5, 15, 2))
    assert (found.followed_dialogues, found.unsupported) == (1000, 0)
    # Kish's size is 2000² / (900 * (10/9)² + 100 * 10²) = 360, and the standard error 0.5 / √360.
    assert found.success_interval == pytest.approx((0.5 - 0.0516, 0.5 + 0.0516), abs=0.004)


def test_what_the_logs_never_show_may_have_any_outcome():
    hard = np.arange(10_000) < 2000
    found = estimate(one_step(hard, ~hard, np.arange(10_000) % 2 == 0), 30, Uptake())
    assert found.unsupported == pytest.approx(0.2)
    assert found.success_interval == pytest.approx((0.39, 0.61), abs=0.002)
    with pytest.raises(InputError, match="anywhere from 9% to 91%"):
        estimate(one_step(hard, hard, np.arange(10_000) % 2 == 0), 30, Uptake())


def test_strata_split_by_what_matters_and_not_by_chance():
    random = np.random.default_rng(0)
    clues, chance = random.random((4000, 200)) < 0.5, random.random(4000) < 0.9
    assert len(set(strata(clues, chance))) == 1
    never = clues[:, 7] & clues[:, 99]
    leaves = strata(clues, chance & ~never)
    assert len(set(leaves)) == 3
    assert not set(leaves[never]) & set(leaves[~never])


@pytest.fixture(scope="module", params=[("slotwise", 30), ("dqn", 100)])
def run(request, tmp_path_factory):
    agent, epochs = request.param
    return auditor.train(
        agent, domain="stays", epochs=epochs, settings={"evaluate_every": 1000}, out=tmp_path_factory.mktemp("run")
    )


@pytest.fixture(scope="module")
def own_logs(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("logs")
    auditor.simulate(folder, 1500, policy=run.folder, epsilon=0.1, noise=0.1)
    return folder


def holds_the_truth(found, run):
    true = auditor.evaluate(run, 10_000, noise=0.1)
    intervals = {name: getattr(found, f"{name}_interval") for name in ("success", "reward", "turns")}
    return all(low <= getattr(true, name) <= high for name, (low, high) in intervals.items())


def rewritten(logs, folder, table, change):
    (file,) = shutil.copytree(logs, folder).glob(f"{table}/*")
    change(pl.read_parquet(file)).write_parquet(file)
    return folder


def with_no_offers(logs, folder, where):
    """Those system turns become one that is not an action. Returns how many dialogues have one."""
    where = where & (pl.col("speaker") == "system")
    no_offer = {"act": pl.when(where).then(pl.lit("nooffer")).otherwise("act")}
    no_offer |= {column: pl.when(~where).then(column) for column in ("inform", "request")}
    rewritten(logs, folder, "turns", lambda turns: turns.with_columns(**no_offer))
    return pl.read_parquet(folder / "turns").filter(act="nooffer")["dialogue"].n_unique()


NO_GOAL = pl.when(False).then("goal").alias("goal")
AFTER_A_ZERO = (pl.col("matches").shift().over("dialogue") == 0).fill_null(False)


def test_logs_without_a_random_action_give_their_own_means(run, tmp_path):
    played = auditor.simulate(tmp_path / "logs", 200, policy=run.folder)
    found = auditor.evaluate_offline(run, tmp_path / "logs")
    assert (found.success, found.reward, found.turns) == pytest.approx((played.success, played.reward, played.turns))
    assert (found.agreement, found.followed_dialogues, found.unsupported) == (1, 200, 0)


def test_a_policys_own_logs_give_a_narrow_interval_that_holds(run, own_logs, monkeypatch):
    found = auditor.evaluate_offline(run, own_logs)
    assert holds_the_truth(found, run)
    assert np.ptp(found.success_interval) < 0.15
    monkeypatch.setattr(agreement, "_MOST_ACTIONS", 8000)
    sampled = auditor.evaluate_offline(run, own_logs)
    assert 300 < sampled.dialogues < 1000
    assert holds_the_truth(sampled, run)


def test_logs_that_never_show_the_policy_are_refused(run, cli):
    refused = cli("evaluate", run.folder, "--offline", ROOT / "examples/logs")
    assert (refused.status, refused.out) == (2, "")
    assert "Log whole dialogues of the policy itself" in " ".join(refused.err.split())


@pytest.mark.parametrize("cause", ["zero", "first turn of a failure"])
def test_stepping_over_hides_no_failure(run, own_logs, cause, tmp_path):
    failures = pl.read_parquet(own_logs / "dialogues").filter(~pl.col("success"))["dialogue"].to_list()
    where = AFTER_A_ZERO if cause == "zero" else pl.col("dialogue").is_in(failures) & (pl.col("turn") == 1)
    cut = with_no_offers(own_logs, tmp_path / "logs", where)
    found = auditor.evaluate_offline(run, tmp_path / "logs")
    assert (found.dialogues, found.cut_dialogues) == (1500, cut)
    true = auditor.evaluate(run, 10_000, noise=0.1).success
    assert found.success_interval[0] < true < found.success_interval[1]
    if cause == "zero":
        assert found.success == pytest.approx(true, abs=0.07)


def test_a_missing_outcome_is_no_success(run, own_logs, tmp_path):
    only_successes = pl.when("success").then(True).alias("success")
    logs = rewritten(
        own_logs, tmp_path / "logs", "dialogues", lambda table: table.with_columns(only_successes, NO_GOAL)
    )
    assert holds_the_truth(auditor.evaluate_offline(run, logs), run)


def test_outcomes_from_the_goals_give_the_estimate_that_the_logged_ones_do(run, own_logs, tmp_path):
    unknown = pl.lit(None, pl.Boolean).alias("success")
    logs = rewritten(own_logs, tmp_path / "logs", "dialogues", lambda table: table.with_columns(unknown))
    found, logged = auditor.evaluate_offline(run, logs), auditor.evaluate_offline(run, own_logs)
    assert found.uptake.outcomes["goal"] == 1500
    assert found.success_interval == logged.success_interval


def test_every_command_says_how_many_turns_it_stepped_over(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(risk, "_SCHEDULE", risk._SCHEDULE._replace(updates=10))
    auditor.simulate("whole", 300, domain="stays")
    with_no_offers(tmp_path / "whole", tmp_path / "logs", AFTER_A_ZERO)
    count = pl.read_parquet(tmp_path / "logs/turns").filter(act="nooffer").height
    for command in (
        ["train", "--offline", "logs", "--agent", "bc", "--set", "offline.updates=400", "--out", "run", "--overwrite"],
        ["evaluate", "run", "--offline", "logs"],
        ["experiences", "logs", "--out", "experiences", "--overwrite"],
        ["risk", "logs"],
    ):
        assert f"Stepped over {count:,} with no action: nooffer" in " ".join(cli(*command).out.split())
        values = cli(*command, "--json").json
        assert values.get("uptake", values)["stepped_over"] == count


def test_a_finding_after_a_turn_that_is_no_action_is_checked(tmp_path):
    auditor.simulate(tmp_path / "whole", 50, domain="stays")
    with_no_offers(tmp_path / "whole", tmp_path / "logs", pl.col("turn") == 3)
    late = auditor.check_repairs(tmp_path / "logs").filter(pl.col("turn") > 3)
    assert late.height
    assert "not checked" not in late["verdict"]

"""The simulator is the oracle: fitted users never see its goals or rules, and must behave as its users do."""

from dataclasses import replace

import numpy as np
import pytest
from shop import shop

from auditor.core.frames import offsets
from auditor.simulation.kinds import make_simulator
from auditor.simulation.play import exploring, measure
from auditor.simulation.slot_filling import layout
from auditor.simulation.slot_filling.fitted import FittedUsers
from auditor.simulation.slot_filling.hindsight import Past
from auditor.simulation.state import ONGOING, OUTCOME, SUCCESS, TURN


def shop_simulator(folder, noise=0.0, reveals_all=False):
    domain = shop(folder)
    users = domain.config.simulation
    quirks = users.quirks.model_copy(update={"asking_back_reveals_all": reveals_all})
    config = domain.config.model_copy(update={"simulation": users.model_copy(update={"quirks": quirks})})
    return make_simulator(replace(domain, config=config), noise, "prospective")


def past_of(simulator, actor, dialogues):
    states, rows = simulator.start(0, "training", 0, dialogues), np.arange(dialogues)
    owners, visited = [rows], [states.copy()]
    while len(rows):
        simulator.step(states, rows, actor(states, rows))
        owners.append(rows)
        visited.append(states[rows])
        rows = rows[states[rows, OUTCOME] == ONGOING]
    owner = np.concatenate(owners)
    return Past(np.concatenate(visited)[np.argsort(owner, kind="stable")], offsets(np.bincount(owner)))


def rehearsed(users, actor, dialogues=3000):
    states, rows = users.start(np.random.default_rng(0), dialogues), np.arange(dialogues)
    states[:, layout.RULE_STEP : layout.RECHECKED + 1] = 0
    while len(rows):
        users.step(states, rows, actor(states, rows))
        rows = rows[states[rows, OUTCOME] == ONGOING]
    return states


@pytest.mark.parametrize(("noise", "reveals_all"), [(0, False), (0, True), (0.15, False)])
def test_they_foretell_how_other_policies_would_do(noise, reveals_all, tmp_path):
    simulator = shop_simulator(tmp_path, noise, reveals_all)
    users = FittedUsers(simulator, past_of(simulator, exploring(simulator, simulator.script_actions, 0.15), 600))
    # In so full a table most wrong values still match a row, and only those that are asked for again come to light.
    assert noise / 3 <= users.noise <= noise * 1.2
    actors = (simulator.script_actions, simulator.rule_actions, exploring(simulator, simulator.rule_actions, 0.2))
    real = [measure(simulator, actor, 1, "evaluation", 3000).success for actor in actors]
    assert max(real) - min(real) > 0.25
    assert [(rehearsed(users, actor)[:, OUTCOME] == SUCCESS).mean() for actor in actors] == pytest.approx(real, abs=0.1)


def test_hindsight_finds_the_goals_of_users_who_were_heard_out(tmp_path):
    simulator = shop_simulator(tmp_path)
    past = past_of(simulator, simulator.script_actions, 200)
    users, real, served = FittedUsers(simulator, past), simulator.task.arrays, past.ends[:, OUTCOME] == SUCCESS
    goals = past.ends[served, layout.GOAL]
    assert served.sum() > 150
    assert (users.task.goals[served] == real.goals[goals]).all()
    assert (users.task.goal_masks[served] == real.goal_masks[goals]).all()


def test_a_user_who_refuses_for_no_known_reason_is_taken_to_want_more(tmp_path):
    simulator = shop_simulator(tmp_path)
    book, thanks = (simulator.actions.index(name) for name in ("inform(taskcomplete)", "thanks"))
    # It books on the opening alone, so most users have a wish that it never hears.
    past = past_of(simulator, lambda states, rows: np.where(states[rows, TURN] == 0, book, thanks), 300)
    users, refused = FittedUsers(simulator, past), past.ends[:, layout.BOOKING_REPLY] == 1 << layout.DENY
    wishes = (users.task.goals != layout.NOTHING).sum(axis=1)
    assert len(users.played) > 280 > refused.sum() > 200
    assert (wishes[users.played] == 1 + refused[users.played]).all()


def test_nothing_that_only_the_user_knows_is_read(tmp_path):
    simulator = shop_simulator(tmp_path, 0.1)
    past = past_of(simulator, exploring(simulator, simulator.script_actions, 0.3), 200)
    slots, hidden = len(simulator.task.slots), np.zeros(past.states.shape[1], np.bool_)
    hidden[layout.GOAL : layout.BLOCKS_START] = hidden[layout.BLOCKS_START + layout.REMEMBERED * slots :][:slots] = True
    seeing = rehearsed(FittedUsers(simulator, past), simulator.rule_actions, 300)
    simulator.task.arrays.goals[:] = simulator.task.arrays.goal_masks[:] = 0
    blind = FittedUsers(simulator, past._replace(states=np.where(hidden, 0, past.states)))
    assert (rehearsed(blind, simulator.rule_actions, 300) == seeing)[:, ~hidden].all()

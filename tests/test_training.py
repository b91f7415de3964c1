import numpy as np
import pytest
import torch

import auditor
from auditor import InputError
from auditor.experiences.transitions import Experiences
from auditor.learning.config import PRESETS, DqnSettings
from auditor.learning.dqn import Dqn
from auditor.learning.losses import q_learning_loss
from auditor.learning.replay import Replay

QUICK = {"warm_start": 5, "evaluation_dialogues": 50}


def test_the_loss_by_hand():
    q_t = torch.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    q_next = torch.tensor([[0.0, 10.0], [50.0, 0.0]], requires_grad=True)
    loss = q_learning_loss(
        q_t=q_t,
        action=torch.tensor([1, 0]),
        reward=torch.tensor([-1.0, 2.5]),
        discount=torch.tensor([0.5, 0.0]),
        q_next=q_next,
    )
    loss.backward()
    # The errors are 2 - (-1 + 5) = -2, which is past the bend, and 3 - 2.5 = 0.5.
    assert loss.item() == pytest.approx((1.5 + 0.125) / 2)
    assert q_t.grad.tolist() == [[0, -0.5], [0.25, 0]]
    assert q_next.grad is None


def transitions(*rows):
    features, actions, rewards, next_features, terminal = zip(*rows, strict=True)
    one_hot = np.eye(2, dtype=np.float32)
    return Experiences(
        np.zeros(len(rows), int),
        one_hot[list(features)],
        np.array(actions),
        np.array(rewards, np.float32),
        one_hot[list(next_features)],
        np.array(terminal),
    )


def test_replay_keeps_the_latest():
    replay = Replay(capacity=3, features=2)
    for action in range(5):
        replay.add(transitions((0, action, 0, 0, False)))
    assert set(replay.sample(100, np.random.default_rng(0)).action) == {2, 3, 4}


def test_dqn_learns_the_values_of_a_two_step_task():
    learner = Dqn(2, 2, DqnSettings(discount=0.5, learning_rate=0.01, target_period=20, reward_scale=1), seed=0)
    learner.remember(transitions((0, 0, 1, 0, True), (0, 1, 0, 1, False), (1, 0, 4, 1, True), (1, 1, -1, 1, True)))
    for _ in range(600):
        learner.update()
    assert learner.network.scores(np.eye(2, dtype=np.float32)) == pytest.approx(np.array([[1, 2], [4, -1]]), abs=0.1)


@pytest.mark.parametrize("agent", PRESETS)
def test_a_seed_fixes_the_run(agent, tmp_path):
    weights = []
    for number, (seed, every) in enumerate([(1, 10), (1, 3), (2, 10)]):
        run = auditor.train(
            agent, epochs=10, seed=seed, settings=QUICK | {"evaluate_every": every}, out=tmp_path / str(number)
        )
        weights.append((run.folder / "weights.safetensors").read_bytes())
    # Evaluating more often changes nothing: evaluation never feeds learning.
    assert weights[0] == weights[1] != weights[2]


def test_ddr_se_learns_the_movie_task_and_evaluates_the_same_when_reloaded(movie, tmp_path):
    run = auditor.train("ddr-se", domain=movie, out=tmp_path / "run")
    last = run.metrics.row(-1, named=True)
    assert last["epoch"] == 500
    assert 0 < last["rescues"] <= 3 * 500
    assert auditor.evaluate(tmp_path / "run").success == last["success"] > 0.65
    assert auditor.simulate(tmp_path / "logs", policy=tmp_path / "run").success == pytest.approx(
        last["success"], abs=0.06
    )
    with pytest.raises(InputError, match="other actions or features"):
        auditor.evaluate(run, domain="stays")

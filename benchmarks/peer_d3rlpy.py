"""Train d3rlpy's DiscreteCQL on transitions.npz, and leave its weights and speed in peer.npz. See bench_offline.py."""

import json
import sys
import time

import d3rlpy
import numpy as np
import torch

settings, data = json.loads(sys.argv[1]), np.load("transitions.npz")
torch.set_num_threads(1)
d3rlpy.seed(settings["seed"])
dataset = d3rlpy.dataset.MDPDataset(
    observations=np.minimum(data["features"], 1),
    actions=data["action"],
    rewards=data["reward"] * settings["reward_scale"],
    terminals=data["terminal"],
)
learner = d3rlpy.algos.DiscreteCQLConfig(
    learning_rate=settings["learning_rate"],
    optim_factory=d3rlpy.optimizers.AdamWFactory(weight_decay=settings["weight_decay"]),
    encoder_factory=d3rlpy.models.VectorEncoderFactory(hidden_units=[80]),
    batch_size=settings["batch_size"],
    gamma=settings["discount"],
    target_update_interval=settings["target_period"],
    alpha=0.1,  # Of 0.02, 0.1 and 0.5, the best for plain CQL in our own implementation.
).create(device="cpu")
learner.build_with_dataset(dataset)
start = time.process_time()
for _ in range(settings["updates"]):
    learner.update(dataset.sample_transition_batch(settings["batch_size"]))
rate = settings["updates"] / (time.process_time() - start)
np.savez("peer.npz", *(weights.detach().numpy() for weights in learner.impl.q_function.parameters()), rate=rate)

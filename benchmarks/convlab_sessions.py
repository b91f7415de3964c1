"""ConvLab's half of convlab_results.py. It runs in ConvLab's own Python, 3.8 or later, and needs nothing of auditor.

Each line in asks for some dialogues. Each line out is a state that a policy must answer, or a finished dialogue.
"""

import copy
import json
import logging
import pickle
import random
import sys
from contextlib import redirect_stdout, suppress
from functools import lru_cache
from types import SimpleNamespace

import numpy as np
from convlab.dialog_agent import BiSession, PipelineAgent, agent
from convlab.dst.rule.multiwoz import RuleDST
from convlab.evaluator.multiwoz_eval import MultiWozEvaluator
from convlab.policy.rule.multiwoz import RulePolicy
from convlab.policy.rule.multiwoz import policy_agenda_multiwoz as agenda
from convlab.task.multiwoz.goal_generator import GoalGenerator
from convlab.util.multiwoz.dbquery import Database
from convlab.util.multiwoz.state import default_state_old

MOST_EXCHANGES = 40
ROUTE = ("day", "departure", "destination")
"""Tried first, since they have few values and leave few trains."""
OLD_SLOTS = {"price range": "pricerange", "leave at": "leaveAt", "arrive by": "arriveBy"}


def send(**message):
    print(json.dumps(message), file=sys.__stdout__, flush=True)


class RemotePolicy:
    def init_session(self):
        self.is_new = True

    def predict(self, state):
        send(state={key: state[key] for key in ("belief_state", "user_action")}, is_new=self.is_new)
        self.is_new = False
        return json.loads(sys.stdin.readline())


class BridgedRulePolicy:
    """ConvLab-3's rule policy still reads and writes the format of ConvLab-2, and raises on RuleDST's states."""

    def __init__(self):
        self.policy = RulePolicy(character="sys")

    def init_session(self):
        self.policy.init_session()

    def predict(self, state):
        old = default_state_old()
        for domain, slots in state["belief_state"].items():
            for slot, value in slots.items():
                if not slot.startswith("book "):
                    old["belief_state"][domain]["semi"][OLD_SLOTS.get(slot, slot)] = value
        said = agenda.reverse_da(agenda.unified_format(state["user_action"]))
        old["user_action"] = agenda.act_dict_to_flat_tuple(said)
        acts = []
        for intent, domain, slot, value in self.policy.predict(old):
            if domain == "Booking":
                booked = next(act[1] for act in state["user_action"] if act[1] in ("hotel", "restaurant", "train"))
                acts += [["book", booked, "", ""], ["inform", booked, "ref", value]]
            else:
                # ConvLab-2's user took an OfferBook as an inform. This one declines it, and the two go round for ever.
                acts.append(["inform" if intent == "OfferBook" else intent.lower(), domain.lower(), slot, value])
        return acts


class SharedRows(list):
    """ConvLab copies what it finds, and changes none of it."""

    def __deepcopy__(self, _):
        return self


def speed_up():
    """The same answers, many times as fast: ConvLab's own query tries each constraint on the rows that are left."""
    query, tables = Database.query, Database().dbs

    @lru_cache(maxsize=None)  # noqa: UP033
    def found(domain, constraints):
        if not constraints:
            return SharedRows(query(SimpleNamespace(dbs=tables), domain, []))
        left = found(domain, constraints[:-1])
        kept = query(SimpleNamespace(dbs={domain: left}), domain, constraints[-1:])
        return SharedRows(left[int(row["Ref"])] for row in kept)

    def remembering(database, domain, constraints, **options):
        if options or domain in ("taxi", "police", "hospital"):
            return query(database, domain, constraints, **options)
        return found(domain, tuple(sorted(map(tuple, constraints), key=lambda pair: (pair[0] not in ROUTE, pair))))

    Database.query = remembering
    agent.deepcopy = lambda state: pickle.loads(pickle.dumps(state))


def allow_sampling_from_keys():
    """ConvLab's user does it, and Python 3.11 refuses what earlier ones made a tuple of."""
    sample = random.sample
    random.sample = lambda population, k: sample(tuple(population), k)


def seed_with(*numbers):
    state = int(np.random.SeedSequence(numbers).generate_state(1)[0])
    random.seed(state)
    np.random.seed(state)


@lru_cache(maxsize=None)  # noqa: UP033
def goal_of(generator, seed, number):
    """As ConvLab draws it. Its generator raises where it means to drop a train that can't be met."""
    seed_with(seed, number, 0)
    while True:
        with suppress(TypeError):
            return agenda.Goal(generator)


def play(session, goal):
    """ConvLab's own loop of evaluation."""
    session.init_session(goal=goal)
    session.sys_agent.agent_saves.clear()
    session.user_agent.agent_saves.clear()
    reply, is_over, exchanges = [], False, 0
    while not is_over and exchanges < MOST_EXCHANGES:
        reply, _, is_over, _ = session.next_turn(reply)
        exchanges += 1
    return {"success": bool(is_over and session.evaluator.success_strict), "exchanges": exchanges}


def serve():
    logging.disable(logging.WARNING)
    allow_sampling_from_keys()
    if "--unhurried" not in sys.argv:
        speed_up()
    user = PipelineAgent(None, None, RulePolicy(character="usr"), None, "user")
    tracker, evaluator, generator = RuleDST(), MultiWozEvaluator(), GoalGenerator()
    for request in map(json.loads, iter(sys.stdin.readline, "")):
        policy = BridgedRulePolicy() if request["by_rule"] else RemotePolicy()
        session = BiSession(PipelineAgent(None, tracker, policy, None, "sys"), user, evaluator=evaluator)
        for number in range(request["dialogues"]):
            goal = goal_of(generator, request["seed"], number)
            seed_with(request["seed"], number, 1)
            outcome = play(session, copy.deepcopy(goal))
            send(**outcome, goal=goal.domain_goals, acts=session.dialog_history)


if __name__ == "__main__":
    with redirect_stdout(None):
        serve()

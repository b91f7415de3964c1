"""Learn a policy from logs, then ask it for each next turn of a dialogue."""

from pathlib import Path
from tempfile import TemporaryDirectory

import auditor

WISHES = {"region": "lakes", "kind": "cabin", "month": "june", "guests": "2"}

with TemporaryDirectory() as scratch:
    run = auditor.train_offline(
        Path(__file__).parent / "logs", settings={"offline.updates": 3000}, out=f"{scratch}/run"
    )
    assistant = auditor.Assistant(run.folder)

turns = [{"speaker": "user", "act": "request", "inform": {"region": "lakes"}, "request": ["name"]}]
for _ in range(8):
    turn = assistant.next_turn(turns)
    print("system:", turn["act"], turn["request"] or turn["inform"])
    if turn["act"] != "request":
        break
    answer = {slot: WISHES.get(slot, "dontcare") for slot in turn["request"]}
    print("user:  ", answer)
    turns += [turn, {"speaker": "user", "act": "inform", "inform": answer}]

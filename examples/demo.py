"""The whole loop on the built-in domain: simulate, detect, train, and audit the trained policy."""

import subprocess
import sys
from json import loads
from tempfile import TemporaryDirectory


def auditor(command: str, folder: str, **options) -> subprocess.CompletedProcess:
    return subprocess.run([sys.executable, "-m", "auditor.cli", *command.split()], cwd=folder, check=True, **options)


STEPS = [
    "simulate --policy rule --dialogues 2000 --out before",
    "detect before",
    "train --out run",
    "simulate --policy run --dialogues 2000 --out after",
    "detect after",
]

with TemporaryDirectory() as scratch:
    for step in STEPS:
        print(f"\n$ auditor {step}", flush=True)
        auditor(step, scratch)
    print(f"\n{'':24}{'Dead-end rate':>15}{'Success':>10}")
    for logs, label in (("before", "Before: rule policy"), ("after", "After: trained policy")):
        audit = loads(auditor(f"detect {logs} --json", scratch, stdout=subprocess.PIPE).stdout)
        success = audit["success"]["value"]
        print(f"{label:24}{audit['dead_end_rate']:>15.1%}{success:>10.1%}")

"""The simulator's benchmark on MultiWOZ. `AUDITOR_MULTIWOZ` names the folder of its published files."""

import os
import sys

import bench_simulate

import auditor

TARGETS = (200_000, 100_000)


def figures(scratch, domain):
    if "AUDITOR_MULTIWOZ" not in os.environ:
        print("multi_domain: skipped, since AUDITOR_MULTIWOZ is not set", file=sys.stderr)
        return
    auditor.import_domain("multiwoz", os.environ["AUDITOR_MULTIWOZ"], scratch / "multiwoz")
    for figure, target in zip(bench_simulate.figures(scratch, scratch / "multiwoz"), TARGETS, strict=True):
        yield figure._replace(name=f"MultiWOZ: {figure.name}", at_least=target)

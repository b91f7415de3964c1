"""Online training, as a whole process."""

from measuring import Figure, command


def figures(scratch, domain):
    cost = command("train", "--agent", "ddr-se", "--domain", domain, "--out", scratch / "run", "--overwrite")
    yield Figure("`train --agent ddr-se`, 500 epochs and 51 evaluations", cost.seconds, "s", at_most=10)

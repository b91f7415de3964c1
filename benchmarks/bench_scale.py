"""The audit of 100M turns, beside that of 10M. It needs 1 GB of disk."""

from measuring import Figure, command, simulate_turns


def figures(scratch, domain):
    simulate_turns(scratch / "ten", 10_000_000, domain)
    simulate_turns(scratch / "hundred", 100_000_000, domain)
    ten, hundred = command("detect", scratch / "ten"), command("detect", scratch / "hundred", repeats=1)
    yield Figure("`detect`, 100M stored turns", hundred.seconds, "s")
    yield Figure("The same, over the time of 10M", hundred.seconds / ten.seconds, "times", at_most=12)
    yield Figure("The same, peak memory", hundred.megabytes, "MB", at_most=2000)

"""Draw the TAM paper's Figures 2 to 5, and print their table: `python examples/tam_figures.py EXPERIMENTS OUT`.

EXPERIMENTS holds the folders figure-2 to figure-5, which `auditor experiment` wrote from examples/grids.
"""

import sys
from pathlib import Path

import polars as pl
from matplotlib.figure import Figure

from auditor.experiments.statistics import estimates

TARGET = 0.8
COLOURS = {
    "acer": "#000000",
    "tam": "#D55E00",
    "handcrafted": "#0072B2",
    "termination-only": "#009E73",
    "useless-only": "#E69F00",
    "continuous": "#CC79A7",
    "delta-90": "#56B4E9",
    "delta-99": "#882255",
}
LABELS = {"success": "Success", "system_turns": "System turns per dialogue"}
# For each figure, its panels: the error rate, the measure, and which of the grid's agents to leave out.
PANELS = {
    2: [(0.0, "success", ()), (0.0, "system_turns", ()), (0.15, "success", ()), (0.15, "system_turns", ())],
    3: [(0.0, "success", ("continuous",)), (0.0, "success", ("acer", "termination-only", "useless-only"))],
    4: [(0.15, "success", ()), (0.3, "success", ())],
    5: [(0.0, "success", ()), (0.15, "success", ())],
}


def read(folder):
    """The reward is 20 for a success, less one for each system turn."""
    return pl.read_parquet(folder / "results.parquet").with_columns(
        system_turns=20 * pl.col("success") - pl.col("reward")
    )


def draw(results, panels):
    curves = estimates(results, ["noise", "agent", "epoch"], list(LABELS))
    figure = Figure((8, 1.5 * len(panels)), layout="constrained")
    for axes, (noise, measure, left_out) in zip(figure.subplots(len(panels) // 2, 2).flat, panels, strict=True):
        shown = curves.filter(~pl.col("agent").is_in(left_out), noise=noise)
        for (agent,), curve in shown.group_by("agent", maintain_order=True):
            mean, margin = curve[measure], curve[f"{measure}_margin"].fill_null(0)
            axes.plot(curve["epoch"], mean, color=COLOURS[agent], label=agent, linewidth=1.3)
            axes.fill_between(curve["epoch"], mean - margin, mean + margin, color=COLOURS[agent], alpha=0.12, lw=0)
        axes.set(title=f"{noise:.0%} errors", xlabel="Training dialogues", ylabel=LABELS[measure])
        axes.set_ylim(0, 1.02 if measure == "success" else None)
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, fontsize=8, loc="lower right")
    return figure


def table(results):
    """Where the mean curve first reaches the target; and by seed, the whole curve and its last quarter."""
    cell = ["noise", "agent"]
    curves = estimates(results, [*cell, "epoch"], ["success"])
    reached = curves.filter(pl.col("success") >= TARGET).group_by(cell).agg(reached=pl.col("epoch").min())
    late = pl.col("epoch") > 0.75 * pl.col("epoch").max()
    runs = results.group_by(*cell, "seed", maintain_order=True).agg(
        pl.col("success", "reward", "system_turns").filter(late).mean(), curve=pl.col("success").mean()
    )
    measures = {"curve": ".3f", "success": ".3f", "reward": ".1f", "system_turns": ".1f"}
    yield f"| Errors | Agent | Dialogues to {TARGET:.0%} | Curve's mean | Late success | Late reward | Late turns |"
    yield "|---|---|---:|---:|---:|---:|---:|"
    rows = estimates(runs, cell, list(measures)).join(reached, on=cell, how="left", maintain_order="left")
    for row in rows.sort("noise", maintain_order=True).iter_rows(named=True):
        means = (f"{row[name]:{style}} ±{row[f'{name}_margin'] or 0:{style}}" for name, style in measures.items())
        dialogues = "never" if row["reached"] is None else f"{row['reached']:,}"
        yield f"| {row['noise']:.0%} | {row['agent']} | {dialogues} | {' | '.join(means)} |"


if __name__ == "__main__":
    experiments, out = map(Path, sys.argv[1:])
    out.mkdir(parents=True, exist_ok=True)
    found = {number: read(experiments / f"figure-{number}") for number in PANELS}
    for number, panels in PANELS.items():
        draw(found[number], panels).savefig(out / f"tam-figure-{number}.png", dpi=80)
    cells = pl.concat(found.values()).unique(["noise", "agent", "seed", "epoch"], maintain_order=True)
    print("\n".join(table(cells)))

"""Run the benchmarks on an idle machine: `python benchmarks/run.py [NAME...] [--data FOLDER]`.

Each `bench_NAME.py` has a function `figures(scratch, domain)`. With `--data`, a folder that holds the published
movie files, `domain` is the movie domain; without, it is the built-in one.
"""

import argparse
import importlib
from pathlib import Path
from tempfile import TemporaryDirectory

from measuring import Figure, command, reference_loop

if __name__ == "__main__":
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(known))
    parser.add_argument("--data", type=Path)
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.names) - set(known)):
        parser.error(f"no benchmark {unknown[0]}; choose from {', '.join(known)}")
    print("| Work | Measured | Target |\n|---|---|---|")
    print(Figure("Reference: 10M multiply-adds in a Python loop", reference_loop(), "CPU s"))
    for name in arguments.names or known:
        with TemporaryDirectory() as scratch:
            domain = f"{scratch}/movie" if arguments.data else "stays"
            if arguments.data:
                command("domain", "import", "movie", arguments.data, "--out", domain, repeats=1)
            for figure in importlib.import_module(f"bench_{name}").figures(Path(scratch), domain):
                print(figure, flush=True)

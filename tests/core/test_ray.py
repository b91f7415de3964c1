"""A real cluster: a head that takes no tasks, and worker nodes, all on loopback."""

import json
import logging
import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from commands import SMALL, refusal
from conftest import ROOT
from making import contents, write_lines
from polars.testing import assert_frame_equal
from tracing import otlp, spans_of

import auditor
from auditor.api import simulations
from auditor.audit.results.finished import RESULT_TABLES
from auditor.core import cluster, progress

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Ray has clusters of several nodes only on Linux")
LOOPBACK = ROOT / "tests/loopback"
SIMULATION = {"domain": "stays", "dialogues": 1200, "epsilon": 0.3, "noise": 0.1, "seed": 3}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Cluster:
    def __init__(self, home):
        self.home, self.address, self.nodes = home, f"127.0.0.1:{free_port()}", []
        # Without this file, the head asks cloud metadata addresses where it runs, even with usage statistics off.
        (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")} | {
            "HOME": str(home),
            "PYTHONPATH": str(LOOPBACK),
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_TMPDIR": str(home),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # Or it would report that they are off.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "200",
        }

    def start(self, *options):
        log = self.home / f"node-{len(self.nodes)}.log"
        # Looking for TPUs could lead to a metadata address too.
        shared = ["--block", "--node-ip-address=127.0.0.1", '--resources={"TPU": 0}', "--num-gpus=0"]
        shared += ["--object-store-memory=100000000", "--dashboard-agent-listen-port=0", "--include-log-monitor=false"]
        shared += ["--min-worker-port=0", "--max-worker-port=0"]
        with log.open("w") as output:
            command = [sys.executable, "-u", LOOPBACK / "ray_command.py", "start", *shared, *options]
            node = subprocess.Popen(
                command, env=self.environment, cwd=self.home, stdout=output, stderr=output, start_new_session=True
            )
        self.nodes.append(node)
        deadline = time.monotonic() + 120
        while "Ray runtime started" not in log.read_text():
            assert node.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def start_head(self):
        port = self.address.partition(":")[2]
        self.start("--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false", "--disable-usage-stats")

    def start_worker(self):
        self.start(f"--address={self.address}", "--num-cpus=1")

    def processes(self, node):
        """Of the session that the node leads."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with suppress(ProcessLookupError):
                found += [int(entry.name)] * (os.getsid(int(entry.name)) == node.pid)
        return found

    def kill(self, node):
        for process in self.processes(node):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
        node.wait()


@pytest.fixture(scope="module")
def nodes():
    # The paths of Ray's sockets must be short, which pytest's are not.
    with TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as home, pytest.MonkeyPatch.context() as patch:
        started = Cluster(Path(home))
        # Whichever test loads Ray first.
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_AUTH_TOKEN", started.environment["RAY_AUTH_TOKEN"])
        try:
            started.start_head()
            started.start_worker()
            yield started
        finally:
            for node in started.nodes:
                started.kill(node)


@pytest.fixture
def small_shards(monkeypatch):
    monkeypatch.setattr(simulations, "SHARD_ROWS", 3000)


@contextmanager
def midway(activity, action, caplog):
    """Call `action` at the first report that part of the activity is done."""
    reports = []

    class Watcher(logging.Handler):
        def emit(self, record):
            if record.msg == activity and 0 < record.done < record.total and not reports:
                reports.append(record)
                action()

    progress.logger.addHandler(watcher := Watcher())
    try:
        with caplog.at_level(logging.INFO, progress.logger.name):
            yield
    finally:
        progress.logger.removeHandler(watcher)
    assert reports


def test_the_commands_give_what_one_process_gives(nodes, cli, small_shards):
    options = [f"--{name}={value}" for name, value in SIMULATION.items()]
    for name, command in {"logs": ["simulate", *options], "audit": ["detect", "logs"]}.items():
        alone = cli(*command, "--out", name, "--json").json
        spread = cli(*command, "--out", f"ray-{name}", "--json", "--ray", nodes.address).json
        assert spread | {"out": None} == alone | {"out": None}
        assert contents(f"ray-{name}") == contents(name)
    assert len(list(Path("logs/turns").iterdir())) > 5


def assert_alike(spread, alone):
    assert spread.summary == alone.summary
    for table in RESULT_TABLES:
        assert_frame_equal(spread.table(table), alone.table(table))


def test_traces_are_audited_as_in_one_process(nodes, tmp_path):
    for number, line in enumerate((ROOT / "examples/faults.jsonl").read_text().splitlines()):
        spans = write_lines(tmp_path / "spans.jsonl", *map(otlp, spans_of(f"c{number}", json.loads(line)["messages"])))
        auditor.import_logs(spans, tmp_path / f"stores/{number}")
    spread, alone = (auditor.detect(tmp_path / "stores", ray=ray) for ray in (nodes.address, None))
    assert len(alone.plans) > 1
    assert (alone.summary.failed_calls > 0, alone.summary.spent.tokens > 0) == (True, True)
    assert "system_volunteered" in alone.summary.by_cause
    assert_alike(spread, alone)


@pytest.mark.parametrize("table", [None, ROOT / "examples/text/laptops.csv"])
def test_text_is_audited_as_in_one_process(nodes, table):
    spread, alone = (
        auditor.detect(ROOT / "examples/text/chats.txt", db=table, ray=ray) for ray in (nodes.address, None)
    )
    assert set(alone.findings["evidence"]) == {"text"}
    assert bool(alone.table("readings")["slot"].count()) == bool(table)
    assert_alike(spread, alone)


def test_a_killed_node_changes_no_audit(nodes, small_shards, tmp_path, caplog):
    auditor.simulate(tmp_path / "logs", **SIMULATION)

    def replace_the_worker():
        nodes.kill(nodes.nodes[-1])
        nodes.start_worker()

    with midway("Auditing", replace_the_worker, caplog):
        spread = auditor.detect(tmp_path / "logs", ray=nodes.address)
    assert_alike(spread, auditor.detect(tmp_path / "logs"))


def test_a_worker_killed_within_a_shard_changes_no_simulation(nodes, small_shards, tmp_path):
    tester, calls = os.getpid(), tmp_path / "calls"

    def policy(features):
        if os.getpid() != tester:
            with calls.open("a") as file:
                file.write(f"{os.getpid()}\n")
            if len(calls.read_text().split()) == 50:
                os.kill(os.getpid(), signal.SIGKILL)
        return features[:, :5]

    spread = auditor.simulate(tmp_path / "spread", policy=policy, ray=nodes.address, **SIMULATION)
    assert len(set(calls.read_text().split())) > 1
    assert spread == auditor.simulate(tmp_path / "alone", policy=policy, **SIMULATION)
    assert contents(tmp_path / "spread") == contents(tmp_path / "alone")


def test_a_killed_worker_changes_no_experiment(nodes, cli, caplog):
    Path("grid.toml").write_text(SMALL)
    killed = []

    def kill_the_workers():
        # A worker renames itself for each task, and can be missed while it does.
        deadline = time.monotonic() + 10
        while not killed and time.monotonic() < deadline:
            for process in nodes.processes(nodes.nodes[-1]):
                with suppress(OSError):
                    name = Path(f"/proc/{process}/cmdline").read_bytes()
                    if name.startswith(b"ray::") and b"Agent" not in name:
                        os.kill(process, signal.SIGKILL)
                        killed.append(process)

    with midway("Training", kill_the_workers, caplog):
        spread = cli("experiment", "grid.toml", "--out", "spread", "--ray", nodes.address, "--json").json
    alone = cli("experiment", "grid.toml", "--out", "alone", "--workers", 1, "--json").json
    assert killed
    assert spread["summary"] == alone["summary"]
    for table in ("results", "references", "comparisons", "traces"):
        assert Path(f"spread/{table}.parquet").read_bytes() == Path(f"alone/{table}.parquet").read_bytes()


def test_a_path_that_a_node_cannot_see_is_named(nodes, tmp_path):
    with pytest.raises(auditor.InputError, match=r"absent: the Ray node .* can't see it"):
        list(cluster.on_cluster(nodes.address, abs, [1, 2], [tmp_path / "absent"]))


def test_the_cluster_uses_only_loopback(nodes):
    from ray._private.services import psutil

    addresses = set()
    for process in (process for node in nodes.nodes for process in nodes.processes(node)):
        with suppress(psutil.NoSuchProcess):
            connections = psutil.Process(process).net_connections()
            addresses |= {end.ip for connection in connections for end in (connection.laddr, connection.raddr) if end}
    assert {address.removeprefix("::ffff:") for address in addresses} == {"127.0.0.1"}
    assert [log.read_text() for log in nodes.home.glob("refused.log")] == []


COMMANDS = [["detect", ROOT / "examples/logs"], ["simulate"], ["experiment", ROOT / "examples/grids/quick.toml"]]


@pytest.mark.parametrize("command", COMMANDS)
def test_a_wrong_address_or_a_missing_ray_gets_one_line(cli, command, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert f"--ray {address}: connection refused" in refusal(cli(*command, "--out", "out", "--ray", address))
        monkeypatch.setenv("RAY_ADDRESS", address)
        assert f"auto ({address}): connection refused" in refusal(cli(*command, "--out", "out", "--ray", "auto"))
    for wrong in ("", "local", "127.0.0.1", "127.0.0.1:99999", "ray://127.0.0.1:10001"):
        assert "HOST:PORT" in refusal(cli(*command, "--out", "out", "--ray", wrong))
    monkeypatch.setitem(sys.modules, "ray", None)
    assert "`ray` extra" in refusal(cli(*command, "--out", "out", "--ray", "auto"))
    assert not Path("out").exists()

"""A small table with a known answer, and real `sievework` processes."""

import hashlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import dagster as dg
import numpy as np
import pandas as pd

import sievework
from pipelines.definitions import build_definitions
from pipelines.instance import open_instance
from tests.support.cli import invoke_cli

SIEVEWORK = str(Path(sys.executable).with_name("sievework"))


def write_table(path, rows=400, seed=0, label="outcome"):
    """Red and round things are mostly ripe; the other columns are noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue"], rows),
            "shape": rng.choice(["round", "long"], rows),
            "weight": rng.normal(50, 10, rows).round(1),
            "origin": rng.choice(["north", "south"], rows),
        }
    )
    probability = np.where((table.colour == "red") & (table["shape"] == "round"), 0.95, 0.2)
    table[label] = np.where(rng.random(rows) < probability, "ripe", "unripe")
    table.to_csv(path, index=False)
    return path


def hash_files(directory):
    files = sorted(file for file in directory.rglob("*") if file.is_file())
    return {str(file.relative_to(directory)): hashlib.sha256(file.read_bytes()).hexdigest() for file in files}


def get_tick_arguments(deployment):
    definitions = build_definitions(deployment)
    return {"repository_def": definitions.get_repository_def(), "resources": definitions.resources}


def evaluate_schedule(deployment):
    """The assets that a tick of the nightly schedule would run, by data set."""
    with (
        open_instance(deployment) as instance,
        dg.build_schedule_context(instance, **get_tick_arguments(deployment)) as tick,
    ):
        requests = tick.repository_def.get_schedule_def("nightly").evaluate_tick(tick).run_requests
    return {request.partition_key: {key.path[-1] for key in request.asset_selection or ()} for request in requests}


def start_cli(home, *arguments, output=subprocess.PIPE, **environment):
    return subprocess.Popen(
        [SIEVEWORK, *map(str, arguments), "--home", str(home)],
        env=os.environ | environment,
        stdout=output,
        stderr=subprocess.STDOUT,
        text=True,
    )


def wait_for_exit(process, status=0):
    output = process.communicate(timeout=900)[0]
    assert process.returncode == status, output
    return output


def wait_until(condition, timeout=240):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out after {timeout} s"
        time.sleep(0.2)
    return result


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def list_descendants(pid):
    """Process id → command line, for all that `pid` has started."""
    listing = subprocess.run(["ps", "-eww", "-o", "pid=,ppid=,args="], capture_output=True, text=True).stdout
    rows = [(int(child), int(parent), line) for child, parent, line in (r.split(None, 2) for r in listing.splitlines())]
    descendants, parents = {}, {pid}
    while new := {child: line for child, parent, line in rows if parent in parents and child not in descendants}:
        descendants |= new
        parents = set(new)
    return descendants


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def assert_same_results(first_directory, second_directory):
    directories = (first_directory, second_directory)
    assert_equal_results(*(sievework.load_results(directory.name, directory.parents[1]) for directory in directories))


def assert_equal_results(actual, expected):
    """Every section and table is equal, except measured times and the shape of the work plan."""
    assert actual.summary.keys() == expected.summary.keys()
    for section in expected.summary.keys() - {"seconds", "provenance", "checks", "findings"}:
        assert actual.summary[section] == expected.summary[section], section
    outcomes = [
        [(check["check"], check["passed"]) for check in results.summary["checks"]] for results in (actual, expected)
    ]
    assert sorted(outcomes[0]) == sorted(outcomes[1])
    assert actual.tables.keys() == expected.tables.keys()
    for name in expected.tables.keys() - {"work_plan", "criterion_timing"}:
        left, right = (results.tables[name].filter(regex="^(?!.*seconds)") for results in (actual, expected))
        pd.testing.assert_frame_equal(left, right, check_exact=True, obj=name)


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def read_statuses(home):
    """The last column of `sievework list`, by data set."""
    run = invoke_cli(home, "list")
    assert run.status == 0, run.output
    return {line.split()[0]: line.rsplit("  ", 1)[1].strip() for line in run.output.splitlines()[1:]}

"""The same results wherever Spark runs."""

import os
import signal
import subprocess
from pathlib import Path

import pyspark
import pytest

from sievework.execution.java import get_java_home
from tests.support.pipeline import (
    assert_same_results,
    find_free_port,
    is_listening,
    list_descendants,
    start_cli,
    wait_for_exit,
    wait_until,
)

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    def start_run(master, **environment):
        home = tmp_path_factory.mktemp("home")
        arguments = ("run", data / "uci" / "adult" / "adult.test", "--label", "last")
        return start_cli(home, *arguments, SIEVEWORK_SPARK_MASTER=master, **environment), home / "results" / "adult"

    return start_run


@pytest.fixture(scope="module")
def local_results(run):
    process, results = run("local[2]")
    wait_for_exit(process)
    return results


@pytest.fixture
def cluster(tmp_path):
    """A standalone master's address, and its two worker processes."""
    environment = os.environ | {"JAVA_HOME": str(get_java_home()), "SPARK_LOCAL_IP": "127.0.0.1"}
    environment["SPARK_HOME"] = str(Path(pyspark.__file__).parent)

    def launch(kind, *arguments):
        command = [f"{environment['SPARK_HOME']}/bin/spark-class", f"org.apache.spark.deploy.{kind}"]
        options = ["--host", "127.0.0.1", "--webui-port", str(find_free_port()), *arguments]
        return subprocess.Popen([*command, *options], env=environment, stderr=subprocess.DEVNULL)

    port = find_free_port()
    environment["SPARK_MASTER_OPTS"] = "-Dspark.master.rest.enabled=false"
    master, address = launch("master.Master", "--port", str(port)), f"spark://127.0.0.1:{port}"
    workers = []
    try:
        wait_until(lambda: is_listening(port))
        for number in range(2):
            directory = str(tmp_path / f"worker-{number}")
            workers.append(launch("worker.Worker", "--cores", "1", "--memory", "2g", "--work-dir", directory, address))
        yield address, workers
    finally:
        for process in (*workers, master):
            process.terminate()
            process.wait()


def test_one_core_gives_the_results_of_two(run, local_results):
    process, results = run("local[1]")
    wait_for_exit(process)
    assert_same_results(results, local_results)


def test_a_cluster_that_loses_executors_gives_the_local_results(run, local_results, cluster, tmp_path):
    address, workers = cluster
    storage = (tmp_path / "shared storage").as_uri()
    process, results = run(address, SIEVEWORK_STORAGE=storage, SIEVEWORK_SPARK_CONF="spark.executor.memory=1500m")
    killed, lines = [], []
    for line in process.stdout:
        lines.append(line)
        if line.strip().startswith(("work_plan: done", "complexity_scores: done")):
            running = list_descendants(workers[len(killed)].pid)
            (executor,) = [pid for pid, command in running.items() if "CoarseGrainedExecutorBackend" in command]
            assert "-Xmx1500M" in running[executor]
            wait_until(lambda executor=executor: is_running_a_task(executor))
            os.kill(executor, signal.SIGKILL)
            killed.append(executor)
    assert process.wait() == 0, "".join(lines)
    assert len(killed) == 2
    assert "Lost task" in (results.parents[1] / "work" / "spark.log").read_text()
    assert_same_results(results, local_results)


def is_running_a_task(executor):
    """A task's JVM thread mostly sleeps while its Python worker runs."""
    process_ids = ",".join(map(str, [executor, *list_descendants(executor)]))
    threads = subprocess.run(["ps", "-L", "-o", "stat=,comm=", "-p", process_ids], capture_output=True, text=True)
    running = [line for line in threads.stdout.splitlines() if line.startswith("R")]
    return any("Executor task" in line or "python" in line for line in running)

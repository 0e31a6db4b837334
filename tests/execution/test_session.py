import subprocess
import sys

import pytest


@pytest.mark.system
def test_releasing_java_objects_stops_before_the_jvm_does():
    # py4j releases objects on a thread of its own, which this backlog keeps busy through the exit. Cut off, it
    # always logs a traceback at INFO, and now and then one at ERROR, which users see.
    script = """
import logging, time
from sievework.execution.session import start_session
client = start_session("local[1]", small=True).sparkContext._gateway._gateway_client
logging.basicConfig(level=logging.INFO)
backlog = 1_000_000
client.finalizer_deque.extend([(client, "unknown")] * backlog)
while len(client.finalizer_deque) >= backlog:
    time.sleep(0.01)
"""
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert "Traceback" not in run.stderr

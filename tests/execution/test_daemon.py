import os
import socket
import subprocess
import sys
import tempfile

import psutil
import pytest
from pyspark.serializers import UTF8Deserializer, read_int


@pytest.mark.parametrize("flush_failure_kills", ["1", ""], ids=["Spark's default", "turned off"])
def test_a_worker_ends_quietly_when_the_jvm_hangs_up(flush_failure_kills):
    with tempfile.TemporaryDirectory() as directory:  # pytest's own are too long for a socket's path
        variables = {
            "PYTHON_UNIX_DOMAIN_ENABLED": "true",
            "PYTHON_WORKER_FACTORY_SOCK_DIR": directory,
            "PYTHON_DAEMON_KILL_WORKER_ON_FLUSH_FAILURE": flush_failure_kills,
        }
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, "-m", "sievework.execution.daemon"]
        with subprocess.Popen(command, env=os.environ | variables, **pipes) as daemon:
            with socket.socket(socket.AF_UNIX) as jvm:
                jvm.connect(UTF8Deserializer().loads(daemon.stdout))
                with jvm.makefile("rb") as replies:
                    worker = psutil.Process(read_int(replies))
            worker.wait(timeout=30)
            assert daemon.communicate()[1].decode() == ""

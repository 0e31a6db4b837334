import subprocess
import sys


def test_libraries_logs_stay_off_the_terminal():
    script = """
import logging
from pipelines.cli import console
with console.show_progress():
    logging.getLogger("sqlalchemy.pool").error("library")
    logging.error("root logger")
    logging.getLogger("sievework.trees").info("progress")
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "  progress\n"

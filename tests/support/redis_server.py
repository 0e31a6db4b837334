"""A temporary Redis server, for the network tests and benchmarks."""

import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import redis


@dataclass
class RedisServer:
    url: str
    client: redis.Redis
    process: subprocess.Popen

    def stop(self) -> None:
        self.process.kill()
        self.process.wait()


@contextmanager
def run_redis_server() -> Iterator[RedisServer | None]:
    """An empty server on loopback, or None if redis-server is not installed."""
    if shutil.which("redis-server") is None:
        yield None
        return
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
    with tempfile.TemporaryDirectory() as directory:
        log_path = Path(directory) / "log"
        log_path.touch()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--logfile", str(log_path)]
        url = f"redis://127.0.0.1:{port}/0"
        server = RedisServer(url, redis.Redis.from_url(url), subprocess.Popen(command, cwd=directory))
        try:
            while "Ready to accept connections" not in log_path.read_text():
                if server.process.poll() is not None:
                    raise RuntimeError(f"redis-server did not start:\n{log_path.read_text()}")
                time.sleep(0.01)
            yield server
        finally:
            server.client.close()
            server.stop()

"""Keeps tests and benchmarks away from real clouds, and gives them an S3 server of their own."""

import atexit
import json
import os
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from subprocess import PIPE
from typing import Any

from pyarrow import fs

_ROOT = Path(__file__).parents[1]
KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}
IS_REAL = bool(os.environ.get("BASALTIC_RED_TEST_S3"))
"""Whether another server than the fake stands behind the proxy."""

_held = socket.socket()
"""Bound and never listening: an endpoint that is ours, and refuses every connection."""
atexit.register(_held.close)


def confine() -> None:
    """Give this process and its children dummy keys, no AWS files, and loopback alone."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "BASALTIC_RED_S3_")):
            del os.environ[name]
    if not _held.getsockname()[1]:
        _held.bind(("127.0.0.1", 0))
    os.environ.update(
        KEYS,
        AWS_ENDPOINT_URL=f"http://127.0.0.1:{_held.getsockname()[1]}",
        AWS_ALLOW_HTTP="true",
        AWS_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        BASALTIC_RED_S3_LOOPBACK_ONLY="true",
        NO_PROXY=",".join(filter(None, ["127.0.0.1", os.environ.get("NO_PROXY")])),
    )


class Server:
    """An S3 server on 127.0.0.1, behind a proxy that counts, delays and breaks requests.

    It is the Go package ``s3test``, which says what a plan and a tally hold.
    """

    def __init__(self) -> None:
        command = ["go", "run", "-trimpath", "./native/internal/store/s3/s3test/serve"]
        self._process = subprocess.Popen(command, cwd=_ROOT, stdin=PIPE, stdout=PIPE, text=True)
        self.url = self._process.stdout.readline().strip()
        assert self.url.startswith("http://127.0.0.1:"), "the S3 server has not started"
        self.files = fs.S3FileSystem(
            access_key=KEYS["AWS_ACCESS_KEY_ID"],
            secret_key=KEYS["AWS_SECRET_ACCESS_KEY"],
            region="us-east-1",
            endpoint_override=self.url,
            allow_bucket_creation=True,
            allow_delayed_open=True,  # A small file then takes one request.
        )
        """Another program's view of it."""

    def close(self) -> None:
        self._process.communicate()

    def plan(self, *faults: dict[str, object], delay_ms: int = 0) -> dict[str, Any]:
        """Have the proxy start on another plan, and return its tally of the last."""
        with closing(HTTPConnection(self.url.removeprefix("http://"))) as connection:
            connection.request(
                "POST", "/_plan", json.dumps({"delay_ms": delay_ms, "faults": faults})
            )
            return json.load(connection.getresponse())


class Bucket:
    """A new bucket. ``bucket / "key"`` is a URL."""

    def __init__(self, server: Server) -> None:
        self.server, self.plan = server, server.plan
        self.name = f"b-{os.urandom(6).hex()}"
        self.options = {"aws_endpoint_url": server.url}
        server.plan()
        server.files.create_dir(self.name)

    def __truediv__(self, key: str) -> str:
        return f"s3://{self.name}/{key}"

    def put(self, key: str, content: bytes | str) -> str:
        with self.server.files.open_output_stream(f"{self.name}/{key}", compression=None) as file:
            file.write(content.encode() if isinstance(content, str) else content)
        return self / key

    def upload(self, directory: Path, prefix: str) -> str:
        """Copy a directory's files, and return their directory's URL."""

        def copy(path: Path) -> None:
            self.put(f"{prefix}/{path.relative_to(directory)}", path.read_bytes())

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(copy, filter(Path.is_file, directory.rglob("*"))))
        return self / prefix

    def list_keys(self, prefix: str = "") -> list[str]:
        """Return the keys below a directory, hidden ones too, relative to it."""
        top = f"{self.name}/{prefix}".rstrip("/")
        found = self.server.files.get_file_info(fs.FileSelector(top, True, True))
        return sorted(info.path[len(top) + 1 :] for info in found if info.is_file)

    def get(self, key: str) -> bytes:
        with self.server.files.open_input_stream(f"{self.name}/{key}", compression=None) as file:
            return file.read()

    def stuck(self, command: dict[str, Any], match: str) -> subprocess.Popen[str]:
        """Start a process, and return it once it waits for a request that is never answered."""
        hang: dict[str, object] = {"match": match, "do": "hang"}
        self.plan(hang)
        child = subprocess.Popen(**command, stderr=PIPE)
        while not any(re.match(match, line) for line in self.plan(hang)["requests"]):
            assert child.poll() is None, child.stderr.read()
            time.sleep(0.02)
        return child

"""Keeps tests and benchmarks away from real clouds."""

import os
import socket

KEYS = {"AWS_ACCESS_KEY_ID": "test-key", "AWS_SECRET_ACCESS_KEY": "test-secret"}

_held = socket.socket()
"""Bound and never listening: an endpoint that is ours, and refuses every connection."""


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

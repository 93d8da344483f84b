"""Has a table's library and our reader reach the same S3 store, with the keys that either has."""

import math
import os
from collections.abc import Mapping

from .. import _storage
from .._errors import BadTypeError, BadValueError

_S3_SCHEMES = "s3://", "s3a://", "s3n://"

_ICEBERG_NAMES = {
    "aws_access_key_id": "access-key-id",
    "aws_secret_access_key": "secret-access-key",
    "aws_session_token": "session-token",
    "aws_region": "region",
    "aws_endpoint_url": "endpoint",
    "aws_profile": "profile-name",
    "aws_skip_signature": "anonymous",
    "aws_virtual_hosted_style_request": "force-virtual-addressing",
}
# These options of the libraries do not bear on where a file is, or on who may read it.
_FOR_WRITERS = "allow_unsafe_rename", "conditional_put", "copy_if_not_exists", "locking_provider"
_IGNORED = *_FOR_WRITERS, "timeout"


def is_s3(location: str) -> bool:
    """Tell whether a location is in S3, under any of its spellings."""
    return location.startswith(_S3_SCHEMES)


def our_path(location: str, *, reaches_s3: bool) -> str:
    """Return the path at which our reader finds a location, or nothing if it cannot."""
    scheme, is_url, rest = location.partition("://")
    if not is_url:
        return location.removeprefix("file:") if location.startswith("file:/") else location
    if scheme == "file":
        return rest.removeprefix("localhost")
    return f"s3://{rest}" if reaches_s3 and is_s3(location) else ""


def from_delta(options: Mapping[str, str]) -> dict[str, str] | None:
    """Return deltalake's options as ours, or None if we have no counterpart for one of them."""
    try:
        return _storage.checked(
            {k: v for k, v in options.items() if not k.lower().endswith(_IGNORED)}
        )
    except (BadValueError, BadTypeError):
        return None


def from_iceberg(properties: Mapping[str, str]) -> dict[str, str] | None:
    """Do the same for the properties of pyiceberg's ``FileIO``."""
    ours = {theirs: name for name, theirs in _ICEBERG_NAMES.items()}
    options = {}
    for prefix in "client.", "s3.":  # The second has the last word.
        for key, value in properties.items():
            if key.startswith(prefix):
                options[ours.get(key.removeprefix(prefix), key)] = value
    return from_delta(options)


def _with_endpoint(options: Mapping[str, str]) -> dict[str, str]:
    """Add the environment's endpoint, which our reader takes and the libraries may not."""
    found = map(os.environ.get, ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"])
    endpoint = next(filter(None, found), None)
    return ({"aws_endpoint_url": endpoint} if endpoint else {}) | dict(options)


def for_delta(options: Mapping[str, str]) -> dict[str, str]:
    """Return our options as deltalake wants them."""
    if "aws_profile" in options and "aws_access_key_id" not in options:
        raise BadValueError(
            "deltalake would ignore aws_profile, and read the table's log with other keys. "
            "Give the keys themselves in storage_options, or set AWS_PROFILE"
        )
    theirs = _with_endpoint(options)
    if theirs.get("aws_endpoint_url", "").startswith("http://"):
        theirs.setdefault("aws_allow_http", "true")
    # Left to itself it keeps trying for three minutes, deaf to Ctrl-C. Our reader has checked this.
    patience = f"{math.ceil(1000 * float(os.environ.get('BASALTIC_RED_S3_TIMEOUT') or 30))}ms"
    return theirs | {"timeout": patience, "retry_timeout": patience}


def for_iceberg(options: Mapping[str, str]) -> dict[str, str]:
    """Return our options as the properties of a ``FileIO``."""
    known = _with_endpoint(options)
    if "aws_endpoint_url" in known:  # Without a region, pyiceberg would ask AWS for the bucket's.
        regions = map(os.environ.get, ["AWS_REGION", "AWS_DEFAULT_REGION"])
        known.setdefault("aws_region", next(filter(None, regions), "us-east-1"))
    return {f"s3.{_ICEBERG_NAMES[k]}": value for k, value in known.items() if k in _ICEBERG_NAMES}

"""``storage_options``: how a call reaches an object store.

One public call makes many native ones, for its subqueries, schemas and small files. So its options
are not handed down but put in scope: ``scoped`` does that for a function that has the keyword.
What outlives the function, such as an iterator, keeps ``given()`` and later enters ``using``.
"""

import functools
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, ParamSpec, TypeAlias, TypeVar

from . import _args
from ._errors import BadValueError

if TYPE_CHECKING:
    from ._job import wire

StorageOptions: TypeAlias = Mapping[str, str | bool | None]
_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_TEXTS = "access_key_id", "secret_access_key", "session_token", "region", "endpoint_url", "profile"
_FLAGS = "skip_signature", "virtual_hosted_style_request", "allow_http"
_ALIASES = {"endpoint": "endpoint_url", "token": "session_token", "default_region": "region"}

_PREFIXES = "AWS_", "BASALTIC_RED_S3_"
_OTHERS = {"HOME", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"}
_PORTABLE = (
    {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"},
    {"AWS_SKIP_SIGNATURE"},
    {"AWS_REGION", "AWS_DEFAULT_REGION"},
    {"AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3"},
    {"BASALTIC_RED_S3_TIMEOUT"},
    {"BASALTIC_RED_S3_LOOPBACK_ONLY"},
)
"""The variables that mean the same on another machine, by the setting that they make together."""

_given: ContextVar[Mapping[str, str] | None] = ContextVar("storage_options", default=None)


def checked(options: object) -> dict[str, str]:
    """Return options as text, under their ``aws_`` names. No error shows a value."""
    if not isinstance(options, Mapping):
        raise _args.wrong_type("storage_options", 'a dict such as {"aws_region": "…"}', options)
    found: dict[str, str] = {}
    for key, value in options.items():
        name = _args.text("a key of storage_options", key).lower().removeprefix("aws_")
        name, where = _ALIASES.get(name, name), f"storage_options[{key!r}]"
        if name not in _TEXTS + _FLAGS:
            known = ", ".join(f"aws_{other}" for other in _TEXTS + _FLAGS)
            raise BadValueError(f"storage_options has no key {key!r}. Its keys are {known}")
        if value is None:
            continue
        text = str(value).lower() if name in _FLAGS else _args.instance(where, value, str)
        if name in _FLAGS and text not in ("true", "false"):
            raise BadValueError(f"{where} must be true or false")
        if not text.isprintable():
            raise BadValueError(f"{where} holds a line break or another control character")
        if found.setdefault(f"aws_{name}", text) != text:
            raise BadValueError(f"storage_options gives aws_{name} twice, with different values")
    return found


def given() -> dict[str, str]:
    """Return the options that are in scope, as ``checked`` does."""
    return dict(_given.get() or {})


@contextmanager
def using(options: object) -> Iterator[None]:
    """Put options in scope. None keeps those that are."""
    token = _given.set(_given.get() if options is None else checked(options))
    try:
        yield
    finally:
        _given.reset(token)


def scoped(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Put a function's keyword ``storage_options`` in scope while it runs."""

    @functools.wraps(function)
    def in_scope(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        if (options := kwargs.get("storage_options")) is None:
            return function(*args, **kwargs)
        with using(options):
            return function(*args, **kwargs)

    return in_scope


def _variables() -> dict[str, str]:
    names = (name for name in os.environ if name.startswith(_PREFIXES) or name in _OTHERS)
    return {name: value for name in names if (value := os.environ.get(name))}


def settings(options: Mapping[str, str]) -> "wire.Storage":
    """Return all that the native library may know of AWS, which cannot see ``os.environ``."""
    return {"options": dict(options), "variables": _variables()}


def for_worker(callers: "wire.Storage") -> "wire.Storage":
    """Return the caller's keys, region and endpoint, with this machine's files and roles."""
    variables = _variables()
    for names in _PORTABLE:
        # One of this machine's could otherwise come before the caller's, or be mixed with it.
        if sent := {n: value for n, value in callers["variables"].items() if n in names}:
            variables = {n: value for n, value in variables.items() if n not in names} | sent
    return {"options": callers["options"], "variables": variables}

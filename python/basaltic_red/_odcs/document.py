"""An ODCS file as a tree that remembers what has been taken from it, so that the rest is listed."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import TYPE_CHECKING, NamedTuple

from .._errors import BadValueError, MissingExtraError
from .._job import files

if TYPE_CHECKING:
    import yaml

_MOST_MB = 4
# A few lines of aliases can stand for any number of values.
_MOST_VALUES = 1_000_000
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NUMBER = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?")

_DESCRIPTIVE = {
    *("authoritativeDefinitions", "businessImpact", "businessName", "contractCreatedTs"),
    *("criticalDataElement", "customProperties", "dataGranularityDescription", "dataProduct"),
    *("deprecated", "description", "dimension", "domain", "driver", "encryptedName", "environment"),
    *("examples", "id", "label", "method", "name", "price", "roles", "schedule", "scheduler"),
    *("server", "status", "support", "synonyms", "tags", "team", "tenant", "transformDescription"),
    *("transformLogic", "transformSourceObjects", "version"),
}
# With these values, they ask for nothing.
_DEFAULTS = {
    **dict.fromkeys(["required", "unique", "primaryKey", "partitioned", "uniqueItems"], "false"),
    **dict.fromkeys(["primaryKeyPosition", "partitionKeyPosition"], "-1"),
}


class Unenforced(Exception):
    """Says why some part of the file cannot be enforced."""


class Omission(NamedTuple):
    """A part of the file that is not enforced in full. One that only describes has no reason."""

    node: "Node"
    reason: str | None


class Node:
    """A value of the file. A scalar is kept as it was written, so ``NO`` and ``010`` stay text."""

    def __init__(self, key: str, place: str, content: "str | list[Node] | dict[str, Node] | None"):
        self.key, self.place, self.content = key, place, content
        self._taken = False
        self._reason: str | None = None
        self._caveat: str | None = None

    def __bool__(self) -> bool:
        return self.content is not None

    def __str__(self) -> str:
        if isinstance(self.content, dict):
            hidden = _DESCRIPTIVE - {"name", "description", "server"}
            shown = (f"{key}: {own}" for key, own in self.content.items() if key not in hidden)
            return f"{{{', '.join(shown)}}}"
        if isinstance(self.content, list):
            return f"[{', '.join(map(str, self.content))}]"
        return "null" if self.content is None else " ".join(self.content.split()) or "''"

    def peek(self, key: str) -> "Node":
        """Return the value under a key, which is false if there is none, without taking it."""
        found = self.content.get(key) if isinstance(self.content, dict) else None
        return Node(key, f"{self.place}.{key}".lstrip("."), None) if found is None else found

    def take(self, key: str) -> "Node":
        """Return the value under a key, which the caller enforces or else omits."""
        if isinstance(self.content, str):
            self.omit("the standard has keys and values here")
        child = self.peek(key)
        child._taken = True
        return child

    def items(self) -> "list[Node]":
        """Take the items of a list. Any other value stands for a list of itself."""
        found = self.content if isinstance(self.content, list) else [self] if self else []
        for item in found:
            item._taken = True
        return found

    @property
    def label(self) -> str:
        """The text of a scalar, or else nothing."""
        return self.content if isinstance(self.content, str) else ""

    def text(self) -> str:
        """Return a scalar that must be there."""
        if not isinstance(self.content, str):
            raise Unenforced(f"{self.key} is {'not one value' if self else 'missing'}")
        return self.content

    def number(self) -> Decimal:
        """Return a number that must be there."""
        if not NUMBER.fullmatch(self.text()):
            raise Unenforced(f"{self.key} is not a number")
        return Decimal(self.text())

    @property
    def is_flag(self) -> bool:
        """Whether it is true or false."""
        return self.label.lower() in _FLAGS

    def flag(self) -> bool:
        """Return a flag, which is false unless it is given."""
        if self and not self.is_flag:
            self.omit("it is neither true nor false")
        return _FLAGS.get(self.label.lower(), False)

    def omit(self, reason: str) -> None:
        """Have it listed whole."""
        self._reason = reason

    def qualify(self, caveat: str) -> None:
        """Have it listed, though some of it is enforced."""
        self._caveat = caveat

    @contextmanager
    def trying(self) -> Iterator[None]:
        """Omit it if a ``with`` block raises Unenforced."""
        try:
            yield
        except Unenforced as why:
            self.omit(str(why))

    def omissions(self) -> Iterator[Omission]:
        """List all within it that has been omitted or qualified, or that nobody has taken."""
        if reason := self._reason or self._caveat:
            yield Omission(self, reason)
        if self._reason or not isinstance(self.content, dict | list):
            return
        for child in self.content.values() if isinstance(self.content, dict) else self.content:
            if child._taken or child._reason or child._caveat:
                yield from child.omissions()
            elif child and child.label.lower() != _DEFAULTS.get(child.key):
                describes = child.key in _DESCRIPTIVE
                yield Omission(child, None if describes else "a contract has nothing like it")


def load(path: str) -> Node:
    """Read a file.

    Raises:
        ValueError: It is not YAML, or not ODCS 3.
        ImportError: PyYAML is not installed.
    """
    try:
        import yaml
    except ImportError as error:
        raise MissingExtraError(
            f'{path} takes PyYAML to read. Install it with: pip install "basaltic-red[odcs]"'
        ) from error

    try:
        tree = yaml.compose(files.read_bytes(path, _MOST_MB, "an ODCS file"), yaml.SafeLoader)
        root = _convert(tree, "", "", itertools.count())
    except (yaml.YAMLError, Unenforced) as error:
        problem = " ".join(str(error).replace('in "<byte string>",', "at").split())
        raise BadValueError(f"{path} cannot be read as YAML: {problem}") from None
    except RecursionError:
        raise BadValueError(f"{path} is nested too deeply, or has an alias within itself") from None

    kind, version = root.take("kind"), root.take("apiVersion")
    if kind.label != "DataContract" or not re.match(r"v?3(\.|$)", version.label):
        raise BadValueError(
            f"{path} is not in the Open Data Contract Standard 3, which has kind: DataContract "
            f"and an apiVersion such as v3.1.0. Its kind is {kind}, and its apiVersion {version}"
        )
    return root


def _convert(tree: "yaml.Node | None", key: str, place: str, count: Iterator[int]) -> Node:
    if next(count) > _MOST_VALUES:
        raise Unenforced(f"it has more than {_MOST_VALUES:,} values")
    if tree is None or tree.tag.endswith(":null"):
        return Node(key, place, None)
    if isinstance(tree.value, str):  # PyYAML leaves the halves of JSON's pairs apart.
        whole = tree.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Node(key, place, whole)
    if tree.id == "sequence":  # type: ignore[attr-defined]
        items = enumerate(tree.value)
        return Node(
            key, place, [_convert(x, key, _place(x, key, place, i), count) for i, x in items]
        )

    own: dict[str, Node] = {}
    merged: dict[str, Node] = {}
    for name, value in tree.value:
        if not isinstance(name.value, str) or name.value in own:
            raise Unenforced(f"the key on line {name.start_mark.line + 1} is repeated, or no text")
        if name.tag.endswith(":merge"):
            for each in value.value if value.id == "sequence" else [value]:
                if not isinstance(content := _convert(each, key, place, count).content, dict):
                    raise Unenforced(f"line {name.start_mark.line + 1} merges what has no keys")
                merged = content | merged
        else:
            own[name.value] = _convert(
                value, name.value, f"{place}.{name.value}".lstrip("."), count
            )
    return Node(key, place, merged | own)


def _place(item: "yaml.Node", key: str, place: str, index: int) -> str:
    """Call tables and columns by their names, and other items by their numbers."""
    if key in ("schema", "properties") and item.tag.endswith(":map"):
        for name, value in item.value:
            if name.value == "name" and isinstance(value.value, str):
                return place.removesuffix(key) + value.value
    return f"{place}[{index}]"

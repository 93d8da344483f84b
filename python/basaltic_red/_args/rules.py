"""Rules as the user gives them. The native library parses their text."""

import datetime as dt
from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import TypeAlias

from .. import _args
from .._args import StrPath
from .._errors import BadValueError, BasalticError, RuleError
from .._job import files, wire
from .._storage import StorageOptions, scoped


@dataclass(frozen=True)
class Rule:
    """A condition that a good row meets.

    Attributes:
        expression: The condition, such as ``"fare_amount >= 2.5"``.
        name: What reports call the rule. Without one they use the expression.
        severity: ``"error"`` sends the rows that break it to trash. ``"warn"`` is counted
            in reports and sets its bit on rejected rows, but rejects none.
        tolerance: The fraction of rows that may break it before a report fails.
        description: What the rule is for. Reports show it.
        allow_null: Lets a row pass where a null leaves the condition unknown, as SQL's ``CHECK``
            does. An unreadable cell is no null.
    """

    expression: str
    _: KW_ONLY
    name: str | None = None
    severity: str = "error"
    tolerance: float = 0.0
    description: str | None = None
    allow_null: bool = False

    def __post_init__(self) -> None:
        _args.text("a rule's expression", self.expression)
        _args.optional_text("a rule's name", self.name)
        _args.choice("severity", self.severity, "error", "warn")
        _args.fraction("tolerance", self.tolerance)
        _args.optional_text("a rule's description", self.description)
        _args.flag("allow_null", self.allow_null)


Rules: TypeAlias = Iterable[str | Rule] | Mapping[str, str | Rule]
Instant: TypeAlias = dt.datetime | dt.date | str


@scoped
def load_rules(path: StrPath, *, storage_options: StorageOptions | None = None) -> list[Rule]:
    """Read rules from the ``[[rule]]`` tables of a TOML file, whose keys are those of Rule.

    Raises:
        RuleError: The file is not TOML, has no rule, or has an unknown key or a bad value.
    """
    import tomllib

    name = _args.path("path", path)
    try:
        document = tomllib.loads(files.read_bytes(name).decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise RuleError(f"{name} is not TOML in UTF-8: {error}") from None
    tables = document.pop("rule", None)
    if document or not isinstance(tables, list):
        raise RuleError(f'{name} must hold [[rule]] tables with expression = "...", and no more')
    return [_from_table(f"{name}, rule {i}", table) for i, table in enumerate(tables)]


def _from_table(where: str, table: object) -> Rule:
    keys = [field.name for field in fields(Rule)]
    if not isinstance(table, dict) or "expression" not in table or not set(table) <= set(keys):
        raise RuleError(f"{where}: needs an expression, and can only have {keys}. It is {table!r}")
    try:
        return Rule(**table)
    except BasalticError as error:
        raise RuleError(f"{where}: {error}") from None


def _encode_rule(rule: object, name: object = None) -> wire.Rule:
    encoded: wire.Rule
    if isinstance(rule, str):
        text = _args.text("a rule", rule)
        encoded = {"name": text, "expression": text, "severity": "error", "tolerance": 0}
    elif isinstance(rule, Rule):
        encoded = _encode_rule(rule.expression, rule.name)
        encoded["severity"], encoded["tolerance"] = rule.severity, float(rule.tolerance)
        encoded["description"], encoded["allow_null"] = rule.description or "", rule.allow_null
    else:
        raise _args.wrong_type("each rule", "a str or a br.Rule", rule)
    if name is not None:
        encoded["name"] = _args.text("a rule's name", name)
    return encoded


def microseconds(now: object) -> int:
    """Return an instant's distance from the epoch. One without a zone is in UTC."""
    if now is None:
        now = dt.datetime.now(dt.UTC)
    elif isinstance(now, str):
        try:
            now = dt.datetime.fromisoformat(now)
        except ValueError:
            raise BadValueError(f"now must be a date or time in ISO 8601, not {now!r}") from None
    elif type(now) is dt.date:
        now = dt.datetime.combine(now, dt.time())
    if not isinstance(now, dt.datetime) or now != now:  # pandas' NaT is a datetime.
        raise _args.wrong_type("now", "a datetime, a date or their ISO 8601 text", now)
    zoned = now.replace(tzinfo=now.tzinfo or dt.UTC)
    return (zoned - dt.datetime.fromtimestamp(0, dt.UTC)) // dt.timedelta(microseconds=1)


def encode_rules(rules: object, on_missing: object, now: object = None) -> wire.Rules:
    """Check rules, and put them into a request."""
    if isinstance(rules, Mapping):
        encoded = [_encode_rule(rule, name) for name, rule in rules.items()]
    else:
        expected = 'a list such as ["x > 0"] or br.load_rules("rules.toml")'
        encoded = list(map(_encode_rule, _args.items("rules", rules, expected)))
    missing = _args.choice("on_missing", on_missing, "null", "error", "skip")
    return {"given": encoded, "on_missing": missing, "now": microseconds(now)}


def _threshold(name: str, value: object) -> str:
    # The rule language has no word for infinity, but this number rounds to it.
    return repr(_args.number(name, value)).removesuffix(".0").replace("inf", "1e999")


class BuiltInRules:
    """The thresholds of the rules that apply in calls that are given none."""

    def __init__(
        self,
        min_passenger: int = 1,
        max_passenger: int = 9,
        min_fare: float = 0.01,
        max_speed_mph: float = 100.0,
    ) -> None:
        """Set the thresholds. The range of passengers includes both of its ends."""
        self._thresholds: wire.Thresholds = {
            "min_passenger": _threshold("min_passenger", min_passenger),
            "max_passenger": _threshold("max_passenger", max_passenger),
            "min_fare": _threshold("min_fare", min_fare),
            "max_speed_mph": _threshold("max_speed_mph", max_speed_mph),
        }

    def _encode_rules(
        self, rules: object = None, on_missing: object = "null", now: object = None
    ) -> wire.Rules:
        if rules is not None:
            return encode_rules(rules, on_missing, now)
        return {"built_in": self._thresholds, "now": encode_rules([], on_missing, now)["now"]}

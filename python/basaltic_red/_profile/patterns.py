"""Finds a pattern that nearly all of some texts have."""

import re
from collections import Counter
from collections.abc import Sequence

EMAIL = r"^[^@\s]+@[^@\s]+\.[^@\s]+$"
UUID = r"^[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}$"

_RUN = re.compile(r"[0-9]+|[A-Z]+|[a-z]+|.", re.DOTALL)
_CLASSES = "[0-9]", "[A-Z]", "[a-z]"
_LEAST_SHARE = 0.95
_MOST_RUNS = 9


def pattern_of(texts: Sequence[str]) -> str | None:
    """Return a pattern, unless the texts are prose or names, whose shape is an accident."""
    usual = Counter(map(len, texts)).most_common(1)[0][0]
    known = [EMAIL, UUID, *([f"^[0-9a-f]{{{usual}}}$"] if usual >= 16 else [])]
    for pattern in known:
        if sum(bool(re.match(pattern, text)) for text in texts) >= _LEAST_SHARE * len(texts):
            return pattern

    runs = [_RUN.findall(text) for text in texts]
    shapes = [tuple(map(_class_of, own)) for own in runs]
    shape, count = Counter(shapes).most_common(1)[0]
    if count < _LEAST_SHARE * len(texts) or not 0 < len(shape) <= _MOST_RUNS:
        return None
    alike = [own for own, its in zip(runs, shapes, strict=True) if its == shape]
    parts = list(map(_part, shape, zip(*alike, strict=True)))
    is_code = "[0-9]" in shape or not any(part.endswith("]+") for part in parts)
    return f"^{''.join(parts)}$" if is_code and "".join(parts).isprintable() else None


def _class_of(run: str) -> str:
    return next((kind for kind in _CLASSES if re.match(kind, run)), run)


def _part(kind: str, runs: Sequence[str]) -> str:
    if kind not in _CLASSES:
        return "\\" + kind if kind in r"\.^$|?*+()[]{}" else kind
    lengths = set(map(len, runs))
    # A counter gains digits in time, unless zeros pad it.
    may_grow = kind == "[0-9]" and not any(len(run) > 1 and run[0] == "0" for run in runs)
    if may_grow or len(lengths) > 1:
        return f"{kind}+"
    return kind if lengths == {1} else f"{kind}{{{len(runs[0])}}}"

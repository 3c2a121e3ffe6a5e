"""What a rewritten Python file calls, as `_mf_`. `trace/log.rs` describes the records.

It imports nothing that an interpreter has not loaded already, since a project may have a module of the same name.
"""

from __future__ import annotations

import builtins
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

LONGEST_VALUE = 4096
MOST_ITEMS = 2000
# A point in a long loop is recorded only so often.
MOST_VISITS = 2000

LOG = os.open(os.environ["MUSTFIRE_TRACE"] + "/log", os.O_WRONLY | os.O_APPEND)
FLIPS = os.environ.get("MUSTFIRE_FLIPS", "")
ORDERS: dict[str, Callable[[Any, Any], Any]] = {
    "<": lambda left, right: left < right,
    "<=": lambda left, right: left <= right,
    ">": lambda left, right: left > right,
    ">=": lambda left, right: left >= right,
}

visits: dict[int, int] = {}


def record(tag: str, point: int, *fields: str) -> None:
    if visits.get(point, 0) <= MOST_VISITS:
        text = "".join(field.replace("\0", " ") + "\0" for field in (tag, str(point), *fields))
        os.write(LOG, (text + "\x1e").encode("utf-8", "replace"))


def describe(value: object) -> str:
    """It runs none of the hook's own code."""
    if isinstance(value, bytes):
        value = value[:LONGEST_VALUE].decode("utf-8", "replace")
    if isinstance(value, str):
        return str.__str__(value)[:LONGEST_VALUE]
    if isinstance(value, dict):
        return "{…}" if value else "{}"
    if isinstance(value, (list, tuple, set, frozenset)):
        return "[…]" if value else "[]"
    if value is None or type(value) in (bool, int, float) or type(value).__module__.startswith("pathlib"):
        return str(value)
    return f"<{type(value).__name__}>"


def items(collection: Any) -> list[str]:
    # A set has another order in each process.
    if isinstance(collection, (set, frozenset)):
        return sorted(map(describe, collection))[:MOST_ITEMS]
    if isinstance(collection, (dict, list, tuple)):
        return [describe(item) for item in list(collection)[:MOST_ITEMS]]
    return [describe(collection)]


def operands(point: int, relation: str, subject: object, patterns: list[str]) -> bool:
    """Returns whether this test is to come out the other way."""
    record("of", point, relation, describe(subject), *patterns)
    return f"<{point}:{patterns[0] if patterns else ''}>" in FLIPS


def ended(point: int, is_true: bool) -> None:
    record("end", point, "0" if is_true else "1")


class Document(dict):  # type: ignore[type-arg]  # Python 3.8 cannot subscript it.
    """A JSON object that notes the keys which are read in vain."""

    def __missing__(self, key: object) -> None:
        record("absent", 0, "field", describe(key))
        raise KeyError(key)

    def get(self, key: object, default: Any = None) -> Any:
        if key not in self:
            record("absent", 0, "field", describe(key))
        return dict.get(self, key, default)


class Runtime:
    def at(self, point: int) -> int:
        visits[point] = visits.get(point, 0) + 1
        if visits[point] == MOST_VISITS:
            record("busy", point)
        record("at", point)
        return point

    def gave(self, point: int, value: Any) -> Any:
        record("gave", point, "0", describe(value))
        return value

    def truth(self, point: int, value: Any) -> bool:
        result = bool(value) != operands(point, "truth", value, [])
        ended(point, result)
        return result

    def compare(self, point: int, left: Any, operator: str, right: Any, pattern_is_left: bool = False) -> Any:
        subject, pattern = (right, left) if pattern_is_left else (left, right)
        if operator in ("in", "not in"):
            if isinstance(right, (str, bytes)):
                flips = operands(point, "contains", right, [describe(left)])
            elif pattern_is_left:
                flips = operands(point, "has", " ".join(items(right)), [describe(left)])
            else:
                flips = operands(point, "equals", left, items(right))
            result = (left in right) == (operator == "in")
        elif operator in ORDERS:
            flips = operands(point, "order", subject, [describe(pattern)])
            result = ORDERS[operator](left, right)
        else:
            flips = operands(point, "equals", subject, [describe(pattern)])
            result = left == right if operator == "==" else left != right
        # A library may give an operator another meaning.
        if isinstance(result, bool):
            result = result != flips
            ended(point, result)
        return result

    def call(self, point: int, function: Any) -> Any:
        """`function`, recorded if it is one of the standard ways to match text."""

        def recorded(*arguments: Any, **options: Any) -> Any:
            match = as_a_match(function, arguments, options)
            if match is None:
                return function(*arguments, **options)
            flips = operands(point, *match)
            result = function(*arguments, **options)
            if function.__name__ == "finditer":
                found = list(result)
                ended(point, bool(found))
                return iter(found)
            if flips:
                result = opposite(result, match[1])
            ended(point, bool(result))
            return result

        return recorded

    def caught(self, point: int, kinds: Any = BaseException) -> Any:
        """It stands where an `except` names its `kinds`."""
        error = sys.exc_info()[1]
        if isinstance(error, kinds):
            record("at", point)
            record("gave", point, "0", f"{type(error).__name__}: {error}"[:LONGEST_VALUE])
        return kinds

    def variable(self, name: str, value: Any) -> Any:
        if name not in os.environ:
            record("absent", 0, "variable", name)
        return value

    def data(self, value: Any) -> Any:
        if type(value) is list:
            return [self.data(item) for item in value]
        if type(value) is not dict:
            return value
        return Document((key, self.data(inner)) for key, inner in value.items())


def as_a_match(function: Any, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[str, Any, list[str]] | None:
    """The relation, the subject and the patterns."""
    name, owner = getattr(function, "__name__", ""), getattr(function, "__self__", None)
    module = getattr(function, "__module__", None)
    if isinstance(owner, str) and arguments:
        return "starts" if name == "startswith" else "ends", owner, items(arguments[0])
    if module == "fnmatch" and len(arguments) == 2:
        return "glob", arguments[0], [describe(arguments[1])]
    if type(owner).__module__ == "re" and arguments:
        pattern, subject, flags = owner, arguments[0], 0
    elif module == "re" and len(arguments) > 1:
        pattern, subject, flags = *arguments[:2], arguments[2] if len(arguments) > 2 else options.get("flags", 0)
    else:
        return None
    flags |= getattr(pattern, "flags", 0)
    letters = "".join(letter for letter, bit in (("i", 2), ("m", 8), ("s", 16), ("x", 64)) if flags & bit)
    letters += {"match": "^", "fullmatch": "^$"}.get(name, "")
    return f"regex {letters}", subject, [describe(getattr(pattern, "pattern", pattern))]


def opposite(result: Any, subject: Any) -> Any:
    if isinstance(result, bool):
        return not result
    if isinstance(result, list):
        return [] if result else [subject]
    return None if result else sys.modules["re"].match("(?s)(.*)" + "()" * 8, subject)


builtins._mf_ = Runtime()  # type: ignore[attr-defined]

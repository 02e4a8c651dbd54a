"""Specs and options as people type them: `cpfams(particles=100, brackets=[0, 2, 6]), lookahead`."""

import json
import re
from collections.abc import Iterable
from typing import Any

_WITH_OPTIONS = re.compile(r"(?P<spec>.+?)\s*\((?P<options>\s*\w+\s*=.*)\)")


def split_list(text: str) -> list[str]:
    """At the commas that are outside brackets."""
    items, depth = [""], 0
    for letter in text:
        depth += (letter in "([") - (letter in ")]")
        if letter == "," and depth <= 0:
            items.append("")
        else:
            items[-1] += letter
    return [item.strip() for item in items]


def split_options(text: str) -> tuple[str, dict[str, Any]]:
    if match := _WITH_OPTIONS.fullmatch(text):
        return match["spec"], key_values(f"the agent {match['spec']!r}", split_list(match["options"]))
    return text, {}


def key_values(what: str, items: Iterable[str]) -> dict[str, Any]:
    """KEY=VALUE items. A value is a number, true or false, a [list], or else text."""
    values = {}
    for item in items:
        key, equals, text = (part.strip() for part in item.partition("="))
        if not key or not equals:
            raise ValueError(f"{what} takes KEY=VALUE, not {item!r}")
        values[key] = text if key == "layout" else _value(text)
    return values


def _number(text: str) -> int | float:
    """1e3 is a count, but 1.0 stays a real number."""
    number = float(text)
    return int(number) if "e" in text.lower() and number.is_integer() else number


def _value(text: str) -> Any:
    for parse in int, _number, lambda text: json.loads(text.lower().replace("(", "[").replace(")", "]")):
        try:
            return parse(text)
        except ValueError:
            continue
    if text[:1] in ("(", "[") and text[-1] in ")]":
        return tuple(map(_value, split_list(text[1:-1])))
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] == "'" else text

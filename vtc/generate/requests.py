"""Compares a model's settings with the request that Inspect builds from them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from inspect_ai.model import GenerateConfig

# Inspect's name for a setting, and the names that providers give it in a request.
_NAMES = {
    "temperature": re.compile("temperature"),
    "top_p": re.compile("top_?p", re.IGNORECASE),
    "top_k": re.compile("top_?k", re.IGNORECASE),
    "max_tokens": re.compile("max.*tokens", re.IGNORECASE),
    "seed": re.compile("(?:random_)?seed"),
}
# These differ from one request to the next, and hold no setting.
_CONVERSATION = {
    "messages",
    "input",
    "contents",
    "tools",
    "extra_headers",
    "http_options",
    "httpOptions",
}

Leaf = tuple[tuple[str, ...], Any]  # the keys that lead to a value, and the value


def settings_in(request: Mapping[str, Any]) -> list[Leaf]:
    return list(_leaves(request, ()))


def not_sent(config: GenerateConfig, request: Mapping[str, Any]) -> list[str]:
    """Names the settings whose values a request lacks."""
    found = settings_in(request)
    lacking = [
        name
        for name, pattern in _NAMES.items()
        if (wanted := getattr(config, name)) is not None
        and not any(value == wanted and pattern.fullmatch(keys[-1]) for keys, value in found)
    ]
    return lacking + [
        ".".join(("extra_body", *ours))
        for ours, wanted in settings_in(config.extra_body or {})
        if not any(value == wanted and keys[-len(ours) :] == ours for keys, value in found)
    ]


def _leaves(fields: Mapping[str, Any], keys: tuple[str, ...]) -> Iterator[Leaf]:
    for key, value in fields.items():
        if isinstance(value, Mapping) and key not in _CONVERSATION:
            yield from _leaves(value, (*keys, key))
        elif key not in _CONVERSATION:
            yield (*keys, key), value

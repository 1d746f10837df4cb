"""Compares a model's settings with the request that Inspect builds from them."""

import re
from collections.abc import Mapping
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


def settings_in(fields: Mapping[str, Any], keys: tuple[str, ...] = ()) -> list[Leaf]:
    """Returns each value in a request that is no part of the conversation, with its keys."""
    leaves: list[Leaf] = []
    for key, value in fields.items():
        if key not in _CONVERSATION:
            path = (*keys, key)
            leaves += settings_in(value, path) if isinstance(value, Mapping) else [(path, value)]
    return leaves


def not_sent(config: GenerateConfig, request: Mapping[str, Any]) -> list[str]:
    """Returns the names of the settings whose values a request lacks."""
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

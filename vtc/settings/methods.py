"""Reads a method: a way of asking a model, which serves every task."""

import re
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from vtc.errors import InputError
from vtc.settings.compose import options_of
from vtc.settings.options import PLAIN
from vtc.settings.schema import MethodSettings
from vtc.utils.paths import bundled
from vtc.utils.text_files import read_text
from vtc.utils.validation import validate

BODY_FIELDS = ("min_p", "repetition_penalty", "presence_penalty", "frequency_penalty")
SAMPLING = ("temperature", "top_p", "top_k", "max_tokens", *BODY_FIELDS)


def read_method(name: str) -> tuple[MethodSettings | None, dict[str, Any]]:
    """Returns a method, or None for plain, with the sampling values that it sets."""
    if name.lower() == PLAIN:
        return None, {}
    path = options_of("method").get(name.lower()) or _own_file(name)
    fields = _read(bundled("conf", "method", f"{PLAIN}.yaml")) | _read(path) | {"name": path.stem}
    sampling = {key: fields.pop(key) for key in SAMPLING if key in fields}
    method = validate(MethodSettings, fields, str(path))
    texts = [method.template, method.system or "", str(method.templates)]
    if method.answers > 1 and not any("<answer>" in text for text in texts):
        raise InputError(f"{path}: With answers:, its template must ask for <answer> tags.")
    return method, sampling


def _own_file(name: str) -> Path:
    path, known = Path(name).expanduser(), options_of("method")
    if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,59}\.ya?ml", path.name, re.ASCII | re.IGNORECASE):
        raise InputError(
            f"There is no method {name!r}. Choose {', '.join(known)}, or a .yaml file that is "
            "named with letters, digits, '_' and '-'."
        )
    if path.stem.lower() in known:
        raise InputError(f"The name {path.stem!r} is taken by a bundled method. Rename {name}.")
    return path


def _read(path: Path) -> dict[Any, Any]:
    try:
        # Unresolved, so that ${...} in a prompt stays text.
        fields = OmegaConf.to_container(OmegaConf.create(read_text(path)))
    except (yaml.YAMLError, OmegaConfBaseException, AssertionError) as error:
        raise InputError(f"{path}: This is not a valid YAML file of settings: {error}") from error
    if not isinstance(fields, dict):
        raise InputError(f"{path}: A method is a map of settings, such as `system: Be brief.`")
    return {str(key).lower(): value for key, value in fields.items()}

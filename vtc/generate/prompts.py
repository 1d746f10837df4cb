"""A task's prompt templates, with the user's replacements."""

from collections.abc import Mapping
from pathlib import Path

import jinja2
from jinja2.sandbox import SandboxedEnvironment

from vtc.errors import InputError
from vtc.utils.fingerprint import fingerprint
from vtc.utils.text_files import read_text

CHAIN = "chain"
_SUFFIX = ".jinja"
DEFAULT_CHAIN_PROMPT = Path(__file__).parents[1] / "tasks" / f"{CHAIN}{_SUFFIX}"


class Prompts:
    def __init__(self, defaults: Path, replacements: Path | None) -> None:
        self._files = {path.stem: path for path in sorted(defaults.glob(f"*{_SUFFIX}"))}
        self._files.setdefault(CHAIN, DEFAULT_CHAIN_PROMPT)
        if replacements is not None:
            own = {path.stem: path for path in replacements.glob(f"*{_SUFFIX}")}
            if not own or not own.keys() <= self._files.keys():
                names = ", ".join(path.name for path in self._files.values())
                raise InputError(
                    f"prompts={replacements} must be a folder with some of {names} and no other "
                    f"{_SUFFIX} file. You can copy the originals from {defaults}."
                )
            self._files |= own
        environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
        self._templates: dict[str, jinja2.Template] = {}
        self._fingerprints: dict[str, str] = {}
        for name, path in self._files.items():
            text = read_text(path)
            try:
                self._templates[name] = environment.from_string(text)
            except jinja2.TemplateSyntaxError as error:
                raise InputError(
                    f"{path}, line {error.lineno}: This is not a valid Jinja template: "
                    f"{error.message}"
                ) from error
            self._fingerprints[name] = fingerprint(text.strip())

    def fingerprints(self, *, chained: bool) -> dict[str, str]:
        """Those of the templates that such a run can send."""
        return {name: f for name, f in self._fingerprints.items() if chained or name != CHAIN}

    def render(self, name: str, values: Mapping[str, object]) -> str:
        try:
            return self._templates[name].render(values).strip()
        except (jinja2.TemplateError, TypeError) as error:
            known = ", ".join(values)
            raise InputError(
                f"{self._files[name]}: The template could not be filled in: {error}. It can use "
                f"{known}."
            ) from error

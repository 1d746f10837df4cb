"""Fills in a task's prompt templates, or those that the user or a method has in their place."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import SandboxedEnvironment

from vtc.errors import InputError
from vtc.records.draws import ANSWERS
from vtc.settings.schema import MethodSettings
from vtc.utils.fingerprint import fingerprint
from vtc.utils.text_files import read_text

CHAIN = "chain"
_METHOD = "the method"  # the name of its template, which no file can have
_SUFFIX = ".jinja"
_DEFAULT_CHAIN_PROMPT = Path(__file__).parents[1] / "tasks" / f"{CHAIN}{_SUFFIX}"


class Prompts:
    """Holds the templates of the folder `defaults`, and any that replace them."""

    def __init__(
        self,
        defaults: Path,
        replacements: Path | None = None,
        method: MethodSettings | None = None,
        task: str = "",
    ) -> None:
        self.method = method
        files = {path.stem: path for path in sorted(defaults.glob(f"*{_SUFFIX}"))}
        files.setdefault(CHAIN, _DEFAULT_CHAIN_PROMPT)
        if replacements is not None:
            own = {path.stem: path for path in replacements.glob(f"*{_SUFFIX}")}
            if not own or not own.keys() <= files.keys():
                names = ", ".join(path.name for path in files.values())
                raise InputError(
                    f"prompts={replacements} must be a folder with some of {names} and no other "
                    f"{_SUFFIX} file. You can copy the originals from {defaults}."
                )
            files |= own
        sources = {name: (str(path), read_text(path)) for name, path in files.items()}
        if method:
            place, own_texts = f"The method {method.name}", method.templates.get(task, {})
            if unknown := own_texts.keys() - files.keys():
                raise InputError(
                    f"{place} has a template {min(unknown)!r} for {task}, whose templates are "
                    f"{', '.join(files)}."
                )
            texts = own_texts | {_METHOD: method.template}
            sources |= {name: (place, text) for name, text in texts.items()}
        environment = SandboxedEnvironment(undefined=jinja2.StrictUndefined, trim_blocks=True)
        self._sources, self._templates = sources, {}
        for name, (place, text) in sources.items():
            try:
                self._templates[name] = environment.from_string(text)
            except jinja2.TemplateSyntaxError as error:
                raise InputError(
                    f"{place}, line {error.lineno}: This is not a valid Jinja template: "
                    f"{error.message}"
                ) from error
        if method and "prompt" not in find_undeclared_variables(environment.parse(method.template)):
            raise InputError(
                f"The method {method.name} would never show the model the task. Put "
                f"{{{{ prompt }}}} in its template, which is {method.template!r:.80}."
            )

    def recorded(self, *, chained: bool) -> dict[str, object]:
        """Returns what a draw's settings say of the templates and the method that it can use."""
        names = (name for name in self._sources if chained or name != CHAIN)
        prompts = {name: fingerprint(self._sources[name][1].strip()) for name in names}
        if self.method is None:
            return {"prompts": prompts}
        return {"prompts": prompts, "system": self.method.system, ANSWERS: self.method.answers}

    def opening(
        self, before: Sequence[Mapping[str, str]], prompt: str, earlier: Sequence[str] = ()
    ) -> list[dict[str, str]]:
        """Returns the first messages of an attempt, from those that the task would send.

        `earlier` holds the answers that have been given in the attempt's chain.
        """
        messages = [dict(each) for each in before]
        if earlier:
            prompt += "\n\n" + self.render(CHAIN, {"earlier": earlier})
        if self.method:
            values = {"prompt": prompt, "answers": self.method.answers, "earlier": earlier}
            prompt = self.render(_METHOD, values)
        if self.method and (system := self.method.system):
            # Many chat templates take only one system message.
            if messages and messages[0]["role"] == "system":
                system += f"\n\n{messages.pop(0)['content']}"
            messages.insert(0, {"role": "system", "content": system})
        return [*messages, {"role": "user", "content": prompt}]

    def render(self, name: str, values: Mapping[str, object]) -> str:
        """Returns the template of that name, filled in with some values."""
        try:
            return self._templates[name].render(values).strip()
        except (jinja2.TemplateError, TypeError) as error:
            known = ", ".join(values)
            raise InputError(
                f"{self._sources[name][0]}: The template could not be filled in: {error}. It can "
                f"use {known}."
            ) from error


def as_text(opening: Sequence[Mapping[str, str]]) -> str:
    """Returns the first messages of an attempt as the one text that its draw records."""
    named = (f"{each['role']}: {each['content']}" for each in opening)
    return "\n\n".join(named) if len(opening) > 1 else opening[0]["content"]

"""Finds out which settings would reach a hosted model, before anything is drawn or paid for.

Inspect leaves out what it believes a model does not take. So a request is built and not sent, and
the run is labelled with what that request really holds.
"""

from typing import Any

from vtc.errors import InputError
from vtc.generate.inspect_patches import unsent_request
from vtc.generate.provider import generate_config, open_model, why_not_sent
from vtc.generate.requests import not_sent, settings_in
from vtc.settings.schema import EFFORTS, GenerateSettings
from vtc.utils.console import notice

DEFAULT_EFFORT = "medium"
_ANY_TEMPERATURE = 0.5


def as_sent(settings: GenerateSettings) -> GenerateSettings:
    """Returns the settings of one thinking mode, without the defaults that would not be sent.

    Raises `InputError` if a value that the user asked for would not be sent.
    """
    rehearsal = _Rehearsal(settings)
    settings = _with_thinking(settings, rehearsal)
    has_both = None not in (settings.top_p, *settings.temperature)
    if settings.model.provider == "anthropic" and has_both:
        # Its current models refuse a request that has both.
        spare = [name for name in ("top_p", "temperature") if name not in settings.asked]
        settings = _without(settings, spare[:1])
    lacking = {name for t in settings.temperature for name in rehearsal.not_sent(settings, t)}
    if asked := sorted(lacking - ({"temperature", "top_p"} - settings.asked)):
        raise InputError(why_not_sent(settings, asked))
    return _without(settings, sorted(lacking))


class _Rehearsal:
    """Builds the requests that a model would get with some settings, and sends none of them."""

    def __init__(self, settings: GenerateSettings) -> None:
        self._settings, self._model = settings, open_model(settings, api_key="unused")

    def not_sent(self, settings: GenerateSettings, temperature: float | None) -> list[str]:
        return not_sent(*self._request(settings, temperature))

    def with_effort(self, effort: str | None) -> list[Any]:
        settings = self._settings.model_copy(update={"reasoning_effort": effort})
        return settings_in(self._request(settings, None)[1])

    def sends(self, effort: str) -> bool:
        return self.with_effort(effort) != self.with_effort(None)

    def _request(self, settings: GenerateSettings, temperature: float | None) -> Any:
        update = {"seed": settings.seed, "temperature": temperature}
        config = generate_config(settings).model_copy(update=update)
        return config, unsent_request(self._model, config)


def _with_thinking(settings: GenerateSettings, rehearsal: _Rehearsal) -> GenerateSettings:
    """Turns `thinking` into a reasoning effort, unless a chat template's variable switches it."""
    name, (thinking,) = settings.model.inspect, settings.thinking
    if settings.model.thinking_switch and not settings.reasoning_effort:
        return settings
    if not thinking and _always_thinks(settings, rehearsal):
        if "thinking" in settings.asked or settings.reasoning_effort:
            raise InputError(
                f"{name} always thinks. Pass thinking=true, and add reasoning_effort=low for less "
                "thinking."
            )
        notice(f"{name} always thinks, so its draws are recorded with thinking=true.")
        thinking = True
    effort = _effort_to_think(settings, rehearsal) if thinking else _no_effort(settings, rehearsal)
    return settings.model_copy(update={"thinking": [thinking], "reasoning_effort": effort})


def _no_effort(settings: GenerateSettings, rehearsal: _Rehearsal) -> str | None:
    """Returns the effort that turns thinking off, or None if no effort should be sent."""
    is_asked = "thinking" in settings.asked or settings.reasoning_effort
    # OpenRouter would find no provider of a model that does not reason at all.
    is_safe = is_asked or settings.model.provider != "openrouter"
    return "none" if is_safe and rehearsal.sends("none") else None


def _effort_to_think(settings: GenerateSettings, rehearsal: _Rehearsal) -> str:
    """Returns the effort that the model gets. Inspect replaces one that it lacks by the nearest."""
    name, effort = settings.model.inspect, settings.reasoning_effort or DEFAULT_EFFORT
    if not rehearsal.sends(effort):
        raise InputError(
            f"{name} would not be asked to think. To run without that, pass thinking=false "
            "reasoning_effort=null. If it does think, use model=openai-api/SERVICE/NAME with its "
            "base_url=, which sends every setting."
        )
    request = rehearsal.with_effort(effort)
    words = {str(value).lower() for _, value in request}
    alike: list[str] = [each for each in EFFORTS if rehearsal.with_effort(each) == request]
    sent = next((each for each in alike if each in words), alike[0])
    if sent != effort and settings.reasoning_effort:
        raise InputError(
            f"{name} would get reasoning_effort={sent} in place of {effort}. Ask for {sent} "
            "instead."
        )
    return sent


def _always_thinks(settings: GenerateSettings, rehearsal: _Rehearsal) -> bool:
    if settings.model.provider == "google":
        return rehearsal.sends(DEFAULT_EFFORT) and not rehearsal.sends("none")
    if settings.model.provider == "openai" and rehearsal.sends(DEFAULT_EFFORT):
        # Inspect sends a temperature only while it knows that reasoning is off.
        off = settings.model_copy(update={"reasoning_effort": "none"})
        return "temperature" in rehearsal.not_sent(off, _ANY_TEMPERATURE)
    return False


def _without(settings: GenerateSettings, names: list[str]) -> GenerateSettings:
    if names:
        notice(
            f"Not set for {settings.model.inspect}, which would not take the default: "
            + ", ".join(names)
        )
    return settings.model_copy(
        update={name: [None] if name == "temperature" else None for name in names}
    )

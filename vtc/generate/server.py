"""Asks an OpenAI-compatible server what it is, and which models it has."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

import httpx

from vtc.settings.schema import GenerateSettings
from vtc.utils.fingerprint import fingerprint

_SECONDS, _SECONDS_TO_LOAD = 20, 600


@dataclass(frozen=True)
class Server:
    """Holds what a server says about itself. A field is empty if the server does not say."""

    kind: str | None = None
    models: tuple[str, ...] = ()
    serves_ours: bool = False
    context: int | None = None
    file: str | None = None  # what it has loaded under our model's name
    error: ConnectionError | None = None

    def recorded(self) -> dict[str, str]:
        """Returns what each draw says about its server."""
        fields = {"server": self.kind, "served_file": self.file}
        return {name: value for name, value in fields.items() if value}


def service_variable(inspect_name: str, suffix: str) -> str | None:
    """Returns where Inspect looks for the address or the key of a server that the user runs."""
    provider, _, rest = inspect_name.partition("/")
    services = {"openai-api": rest.partition("/")[0], "vllm-completions": "vllm"}
    service = services.get(provider, provider if provider in ("vllm", "sglang", "ollama") else None)
    return service and f"{service.upper().replace('-', '_')}_{suffix}"


def address(settings: GenerateSettings) -> str | None:
    """Returns the server's address, or None if that is left to the provider."""
    variable = service_variable(settings.model.inspect, "BASE_URL")
    usual = "http://localhost:11434/v1" if settings.model.provider == "ollama" else None
    given = settings.base_url or (variable and os.environ.get(variable))
    return given or settings.model.address or usual


def served_name(inspect_name: str) -> str:
    """Returns the name by which the server knows a model."""
    provider, _, rest = inspect_name.partition("/")
    if provider == "openai-api":
        return rest.partition("/")[2]
    # Inspect's vllm provider takes an adapter after a colon, where Ollama has a tag.
    return rest if provider == "ollama" else rest.partition(":")[0]


def ask_server(inspect_name: str, url: str | None) -> Server:
    """Returns what a model's server says. If it cannot answer now, the result has the error."""
    if not (url and (variable := service_variable(inspect_name, "API_KEY"))):
        return Server()
    key = os.environ.get(variable)
    try:
        with httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {}) as client:
            return _ask(client, inspect_name, url.rstrip("/"))
    except ConnectionError as error:
        return Server(error=error)


def _ask(client: httpx.Client, inspect_name: str, url: str) -> Server:
    listed, name = _get(client, f"{url}/models").get("data"), served_name(inspect_name)
    cards = [card for card in listed if "id" in card] if isinstance(listed, list) else []
    models, owners = tuple(str(card["id"]) for card in cards), [c.get("owned_by") for c in cards]
    if inspect_name.startswith("ollama/") or "library" in owners:
        return _ask_ollama(client, url.removesuffix("/v1"), name, models)
    if not cards:
        return Server()
    kind = owners[0] if owners[0] in ("vllm", "llamacpp") else None
    named = [card for card in cards if _is_named(card, name)]
    ours: dict[str, Any] = min(named, key=lambda card: card["id"] != name, default={})
    context = ours.get("max_model_len") or (ours.get("meta") or {}).get("n_ctx")
    if kind == "llamacpp" and not context:
        properties = _get(client, f"{url.removesuffix('/v1')}/props")
        context = properties.get("default_generation_settings", {}).get("n_ctx")
    # A server with one model may answer to any name.
    file = _file_of(cards[0] if len(cards) == 1 else ours)
    return Server(kind, models, bool(ours), context or None, file)


def _file_of(card: dict[str, Any]) -> str | None:
    """Names a listed model's weights without the folders that they lie in, since draws are shared.

    Behind an alias, vLLM and SGLang list the path as `root`, and llama.cpp lists the file's size.
    """
    path, size = str(card.get("root") or card.get("id")), (card.get("meta") or {}).get("size")
    return f"{PurePath(path).name} {fingerprint([path, size])}" if card else None


def _ask_ollama(client: httpx.Client, url: str, name: str, models: tuple[str, ...]) -> Server:
    """Has Ollama load the model with an empty request, since only then it states the context."""
    names = {name.lower(), f"{name.lower()}:latest"}
    with suppress(httpx.HTTPError):  # the next request reports it
        client.post(f"{url}/api/generate", json={"model": name}, timeout=_SECONDS_TO_LOAD)
    loaded = _get(client, f"{url}/api/ps").get("models") or []
    ours: dict[str, Any] = next((m for m in loaded if str(m.get("name")).lower() in names), {})
    is_listed = not names.isdisjoint(map(str.lower, models))
    return Server("ollama", models, is_listed, ours.get("context_length"), ours.get("digest"))


def _get(client: httpx.Client, url: str) -> dict[str, Any]:
    try:
        response = client.get(url, timeout=_SECONDS, follow_redirects=True)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ConnectionError(f"No server answers at {url}: {error}") from error
    if response.status_code in (429, 500, 502, 503, 504):
        raise ConnectionError(f"The server at {url} is not ready ({response.status_code}).")
    is_json = "json" in response.headers.get("content-type", "")
    body = response.json() if response.is_success and is_json else {}
    return body if isinstance(body, dict) else {}


def _is_named(card: dict[str, Any], name: str) -> bool:
    """Tells whether a listed model is the one of that name.

    llama.cpp lists its file, and answers to any name. vLLM takes only the exact one.
    """
    names = [str(each) for each in [card["id"], *card.get("aliases", [])]]
    if card.get("owned_by") == "vllm":
        return name in names
    return any(_letters(name.rpartition("/")[2]) in _letters(each) for each in names)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()

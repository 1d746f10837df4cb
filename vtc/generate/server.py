"""What an OpenAI-compatible server says about itself."""

import os
import re
from dataclasses import dataclass
from typing import Any

import httpx

from vtc.settings.schema import GenerateSettings

_SECONDS = 20


@dataclass(frozen=True)
class Server:
    """A field is empty if the server does not say."""

    kind: str | None = None
    models: tuple[str, ...] = ()
    serves_ours: bool = False
    context: int | None = None
    error: ConnectionError | None = None


def service_variable(inspect_name: str, suffix: str) -> str | None:
    """Where Inspect looks for the address or the key of a server that the user runs."""
    provider, _, rest = inspect_name.partition("/")
    services = {"openai-api": rest.partition("/")[0], "vllm-completions": "vllm"}
    service = services.get(provider, provider if provider in ("vllm", "sglang") else None)
    return service and f"{service.upper().replace('-', '_')}_{suffix}"


def address(settings: GenerateSettings) -> str | None:
    variable = service_variable(settings.model.inspect, "BASE_URL")
    return settings.base_url or (variable and os.environ.get(variable)) or settings.model.address


def served_name(inspect_name: str) -> str:
    provider, _, rest = inspect_name.partition("/")
    # Inspect's vllm provider takes an adapter after a colon.
    return rest.partition("/")[2] if provider == "openai-api" else rest.partition(":")[0]


def ask_server(settings: GenerateSettings) -> Server:
    """Raises `ConnectionError` if it cannot answer now, since its answer decides the sampling."""
    variable = service_variable(settings.model.inspect, "API_KEY")
    if not (variable and (url := address(settings))):
        return Server()
    key = os.environ.get(variable)
    url = url.rstrip("/")
    with httpx.Client(headers={"Authorization": f"Bearer {key}"} if key else {}) as client:
        listed = _get(client, f"{url}/models").get("data")
        cards = [card for card in listed if "id" in card] if isinstance(listed, list) else []
        if not cards:
            return Server()
        name = served_name(settings.model.inspect)
        kind = next(
            (kind for kind in ("vllm", "llamacpp") if kind == cards[0].get("owned_by")), None
        )
        ours: dict[str, Any] = next((card for card in cards if _is_named(card, name)), {})
        context = ours.get("max_model_len") or (ours.get("meta") or {}).get("n_ctx")
        if kind == "llamacpp" and not context:
            properties = _get(client, f"{url.removesuffix('/v1')}/props")
            context = properties.get("default_generation_settings", {}).get("n_ctx")
    return Server(kind, tuple(str(card["id"]) for card in cards), bool(ours), context or None)


def _get(client: httpx.Client, url: str) -> dict[str, Any]:
    try:
        response = client.get(url, timeout=_SECONDS, follow_redirects=True)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ConnectionError(f"no server answers at {url}: {error}") from error
    if response.status_code in (429, 500, 502, 503, 504):
        raise ConnectionError(f"the server at {url} is not ready ({response.status_code})")
    is_json = "json" in response.headers.get("content-type", "")
    body = response.json() if response.is_success and is_json else {}
    return body if isinstance(body, dict) else {}


def _is_named(card: dict[str, Any], name: str) -> bool:
    """llama.cpp lists its file, and answers to any name. vLLM takes only the exact one."""
    names = [str(each) for each in [card["id"], *card.get("aliases", [])]]
    if card.get("owned_by") == "vllm":
        return name in names
    return any(_letters(name.rpartition("/")[2]) in _letters(each) for each in names)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", name).lower()

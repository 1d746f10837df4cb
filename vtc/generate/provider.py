"""Turns a model's settings into an Inspect model that samples as the draws will say it did."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from inspect_ai.model import GenerateConfig, Model, get_model

from vtc.errors import InputError
from vtc.generate.guard import guarded
from vtc.settings.schema import GenerateSettings

# Without an address, Inspect starts these servers itself, listening on every interface.
_SELF_STARTING = {
    "vllm": "VLLM_BASE_URL",
    "vllm-completions": "VLLM_BASE_URL",
    "sglang": "SGLANG_BASE_URL",
}
_WITH_TIMEOUT = ("openai", "openai-api", "vllm")
# In JSON: a name such as apiKey or hf_token, at any depth.
_SECRET_NAME = re.compile(
    r'"[^"]*(?:key|token|secret|password|credentials?|auth|authorization|headers)":', re.IGNORECASE
)


def sampling_settings(settings: GenerateSettings, thinking: bool) -> dict[str, Any]:
    """All that decides how a model samples, but for the temperature. Each draw records it."""
    model = settings.model
    provider = model.inspect.partition("/")[0]
    _refuse_what_would_spoil_the_run(settings, thinking)
    args, extra_body, top_k = dict(model.args), dict(model.extra_body), model.top_k
    if provider == "hf":
        args["enable_thinking"] = thinking
        # transformers keeps only the 50 likeliest tokens unless it is told not to.
        top_k = top_k or 0
    elif model.thinking_switch:
        given = extra_body.get("chat_template_kwargs", {})
        extra_body["chat_template_kwargs"] = given | {model.thinking_switch: thinking}
    caps = settings.task.max_tokens
    return {
        "inspect": model.inspect,
        "args": args,
        "extra_body": extra_body,
        "max_tokens": settings.max_tokens or (caps.thinking if thinking else caps.plain),
        "top_p": settings.top_p,
        "top_k": top_k,
        "seed": settings.seed,
    }


def _refuse_what_would_spoil_the_run(settings: GenerateSettings, thinking: bool) -> None:
    model = settings.model
    provider, slash, _ = model.inspect.partition("/")
    if not slash:
        raise InputError(
            f"model={model.inspect} is neither a file in conf/model nor PROVIDER/NAME, such as "
            "hf/HuggingFaceTB/SmolLM2-360M-Instruct or openai-api/local/NAME"
        )
    variable = _SELF_STARTING.get(provider)
    if variable and not (settings.base_url or os.environ.get(variable)):
        raise InputError(f"start the {provider} server yourself, and pass base_url=ADDRESS")
    if thinking and not model.thinking_switch:
        raise InputError(
            "thinking=true needs model.thinking_switch=NAME, the chat template's variable "
            "(often enable_thinking); without it the draws would only be labelled as thinking"
        )
    if provider == "hf" and model.thinking_switch not in (None, "enable_thinking"):
        raise InputError("Inspect's hf provider can switch thinking by enable_thinking only")
    given = model.args | model.extra_body
    if _SECRET_NAME.search(json.dumps(given)) or urlsplit(settings.base_url or "").username:
        raise InputError("settings are stored with the draws: give keys in the environment")
    if "seed" in given:
        raise InputError("one seed in every request makes all draws equal; use seed=N instead")
    if recorded := {"temperature", "top_p", "max_tokens"}.intersection(model.extra_body):
        raise InputError(f"set {recorded.pop()}= itself, so that the draws record the true value")


def open_model(
    settings: GenerateSettings, sampling: dict[str, Any], temperature: float | None
) -> Model:
    name = settings.model.inspect
    config = GenerateConfig(
        temperature=temperature,
        top_p=sampling["top_p"],
        top_k=sampling["top_k"],
        max_tokens=sampling["max_tokens"],
        extra_body=_extra_body(name, sampling) or None,
        max_connections=settings.connections,
        # Inspect's default is to retry for ever.
        max_retries=settings.request_retries + 1,
        # A cached reply would be an old draw counted as a new one.
        cache=False,
    )
    args = sampling["args"]
    if name.partition("/")[0] in _WITH_TIMEOUT:
        # The client gives up after ten minutes and asks again, which favours short replies.
        args = {"client_timeout": settings.request_seconds} | args
    try:
        model = get_model(
            name,
            config=config,
            base_url=settings.base_url,
            api_key=_placeholder_key(name),
            memoize=False,
            **args,
        )
    except Exception as error:  # each provider has its own errors for a bad name, key or package
        raise InputError(f"Inspect cannot open {name}: {error}") from error
    return guarded(model)


def _extra_body(name: str, sampling: dict[str, Any]) -> dict[str, Any]:
    body: dict[str, Any] = sampling["extra_body"]
    # Inspect leaves top-k out of an OpenAI-style request, though local servers take it.
    if sampling["top_k"] is not None and name.partition("/")[0] in ("openai-api", *_SELF_STARTING):
        return body | {"top_k": sampling["top_k"]}
    return body


def _placeholder_key(name: str) -> str | None:
    """Inspect insists on a key for an OpenAI-compatible server, and a local one has none."""
    provider, service, *_ = name.split("/")
    variable = f"{service.upper().replace('-', '_')}_API_KEY"
    return "none" if provider == "openai-api" and not os.environ.get(variable) else None

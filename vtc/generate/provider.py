"""Turns a model's settings into an Inspect model that samples as the draws will say it did."""

import json
import os
import re
from typing import Any
from urllib.parse import urlsplit

from inspect_ai.model import GenerateConfig, Model, get_model

from vtc.errors import InputError
from vtc.generate.inspect_patches import forget_vllm_addresses, guarded
from vtc.generate.server import address, service_variable
from vtc.settings.schema import GenerateSettings

# Without an address, Inspect starts these servers itself, listening on every interface.
SELF_STARTING = ("vllm", "vllm-completions", "sglang")
_WITH_TIMEOUT = ("openai", "openai-api", "vllm")
_WITH_TOP_K = ("anthropic", "google", "hf", "openai-api", *SELF_STARTING)
_RECORDED = {name: name for name in ("temperature", "top_p", "max_tokens")}
_RECORDED |= {"max_completion_tokens": "max_tokens", "n": "draws"}
# In JSON: a name such as apiKey or hf_token, at any depth.
_SECRET_NAME = re.compile(
    r'"[^"]*(?:key|token|secret|password|credentials?|auth|authorization|headers)":', re.IGNORECASE
)


def sampling_settings(
    settings: GenerateSettings, thinking: bool, max_tokens: int, server: str | None
) -> dict[str, Any]:
    """All that decides how a model samples, but for the temperature. Each draw records it."""
    model = settings.model
    args, top_k = dict(model.args), model.top_k
    extra_body = (
        _disable_server_defaults(model.server or server, top_k, model.extra_body) | model.extra_body
    )
    if model.inspect.startswith("hf/"):
        args["enable_thinking"] = thinking
        # transformers keeps only the 50 likeliest tokens unless it is told not to.
        top_k = top_k or 0
    elif model.thinking_switch:
        given = extra_body.get("chat_template_kwargs", {})
        extra_body["chat_template_kwargs"] = given | {model.thinking_switch: thinking}
    return {
        "inspect": model.inspect,
        "args": args,
        "extra_body": extra_body,
        "max_tokens": max_tokens,
        "top_p": settings.top_p,
        "top_k": top_k,
        "seed": settings.seed,
    }


def _disable_server_defaults(
    server: str | None, top_k: int | None, given: dict[str, Any]
) -> dict[str, Any]:
    """Request fields that leave temperature, then top-p, and whatever the user has set."""
    if server == "vllm":
        # vLLM fills these from the checkpoint's generation_config.json.
        return {"min_p": 0.0, "repetition_penalty": 1.0} | ({"top_k": 0} if top_k is None else {})
    if server == "llamacpp":
        # llama.cpp cuts by top-k and min-p, and applies the temperature last.
        used = {
            "penalties": any(key.endswith("_penalty") for key in given),
            "temperature": True,
            "min_p": "min_p" in given,
            "top_k": top_k is not None or "top_k" in given,
            "top_p": True,
        }
        return {"samplers": [name for name, wanted in used.items() if wanted]}
    return {}


def check_preconditions(settings: GenerateSettings) -> None:
    model = settings.model
    provider, slash, _ = model.inspect.partition("/")
    if not slash:
        raise InputError(
            f"model={model.inspect} is neither a file in conf/model nor PROVIDER/NAME, such as "
            "hf/HuggingFaceTB/SmolLM2-360M-Instruct or openai-api/local/NAME"
        )
    if provider in SELF_STARTING and not address(settings):
        raise InputError(f"start the {provider} server yourself, and pass base_url=ADDRESS")
    if True in settings.thinking and not model.thinking_switch:
        raise InputError(
            "thinking=true needs model.thinking_switch=NAME, the chat template's variable "
            "(often enable_thinking); without it the draws would only be labelled as thinking. "
            "For a model that does not think, pass thinking=false"
        )
    if provider == "hf" and model.thinking_switch not in (None, "enable_thinking"):
        raise InputError("Inspect's hf provider can switch thinking by enable_thinking only")
    given, url = model.args | model.extra_body, urlsplit(address(settings) or "")
    if _SECRET_NAME.search(json.dumps(given)) or url.username or url.password or url.query:
        raise InputError("settings are stored with the draws: give keys in the environment")
    if "seed" in given:
        raise InputError("one seed in every request makes all draws equal; use seed=N instead")
    if recorded := _RECORDED.keys() & model.extra_body.keys():
        raise InputError(
            f"set {_RECORDED[recorded.pop()]}= itself, so that the draws record the true value"
        )
    if model.top_k is not None and provider not in _WITH_TOP_K:
        raise InputError(
            f"the {provider} provider may drop model.top_k; try +model.extra_body.top_k"
        )


def open_model(
    settings: GenerateSettings, sampling: dict[str, Any], temperature: float | None
) -> Model:
    name = settings.model.inspect
    provider = name.partition("/")[0]
    config = GenerateConfig(
        temperature=temperature,
        top_p=sampling["top_p"],
        top_k=sampling["top_k"],
        max_tokens=sampling["max_tokens"],
        extra_body=_extra_body(provider, sampling) or None,
        max_connections=settings.connections,
        # Inspect's default is to retry for ever.
        max_retries=settings.request_retries + 1,
        # A cached reply would be an old draw counted as a new one.
        cache=False,
    )
    args = sampling["args"]
    if provider in _WITH_TIMEOUT:
        # The client gives up after ten minutes and asks again, which favours short replies.
        args = {"client_timeout": settings.request_seconds} | args
    if provider == "openai-api":
        # The client's own retries would come before the guard sees whose failure it is.
        args = {"max_retries": 0} | args
    forget_vllm_addresses()
    try:
        model = get_model(
            name,
            config=config,
            base_url=address(settings),
            api_key=_placeholder_key(name),
            memoize=False,
            **args,
        )
    except Exception as error:  # each provider has its own errors for a bad name, key or package
        raise InputError(f"Inspect cannot open {name}: {error}") from error
    return guarded(model)


def _extra_body(provider: str, sampling: dict[str, Any]) -> dict[str, Any]:
    body: dict[str, Any] = sampling["extra_body"]
    # Inspect leaves top-k out of an OpenAI-style request, though local servers take it.
    if sampling["top_k"] is not None and provider in ("openai-api", *SELF_STARTING):
        return body | {"top_k": sampling["top_k"]}
    return body


def _placeholder_key(name: str) -> str | None:
    """Inspect insists on a key for an OpenAI-compatible server, and a local one has none."""
    variable = service_variable(name, "API_KEY") if name.startswith("openai-api/") else None
    return "none" if variable and not os.environ.get(variable) else None

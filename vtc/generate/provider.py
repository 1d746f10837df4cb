"""Turns a model's settings into an Inspect model that samples as the draws will say it did."""

import json
import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies

import inspect_ai
import openai
from inspect_ai.model import GenerateConfig, Model, get_model

from vtc.errors import InputError, Unavailable
from vtc.generate.inspect_patches import forget_vllm_addresses, set_client_options
from vtc.generate.server import address, service_variable
from vtc.settings.schema import GenerateSettings
from vtc.utils.extras import require

# Without an address, Inspect starts these servers itself, listening on every interface.
SELF_STARTING = ("vllm", "vllm-completions", "sglang")
_PACKAGES = {"anthropic": "anthropic", "google": "google.genai"}  # each has an extra of its name
_RECORDED = {name: name for name in ("temperature", "top_p", "max_tokens")}
_RECORDED |= {"max_completion_tokens": "max_tokens", "n": "draws"}
_EFFORT_NAMES = {"reasoning", "reasoning_effort", "reasoning_enabled"}
_COMPRESSION = "context-compression"
_NO_LIMIT = 1 << 20
# Before 0.3.247, Inspect counted a request's first try among its retries.
_FIRST_TRY = int(tuple(map(int, inspect_ai.__version__.split(".")[:3])) < (0, 3, 247))
_OLLAMA_FIELDS = {"stop", "frequency_penalty", "presence_penalty", "reasoning_effort"}
# In JSON: a name such as apiKey or hf_token, at any depth.
_SECRET_NAME = re.compile(
    r'"(?!prompt_cache_key")[^"]*(?:key|token|secret|password|credentials?|auth|authorization|headers)":',
    re.IGNORECASE,
)


def sampling_settings(settings: GenerateSettings, server: str | None = None) -> dict[str, Any]:
    """Returns all that decides how a run's model samples, but for the temperature.

    Each draw records it. `server` is the kind of server, if that has said what it is.
    """
    model, (thinking,) = settings.model, settings.thinking
    args, top_k = dict(model.args), model.top_k
    extra_body = (
        _disable_server_defaults(model.server or server, top_k, model.extra_body) | model.extra_body
    )
    if model.provider == "openrouter":
        # It would ignore a setting that a provider lacks, and cut the middle of a long prompt.
        routing = (
            {"require_parameters": True} | extra_body.get("provider", {}) | args.pop("provider", {})
        )
        plugins = {_COMPRESSION: {"id": _COMPRESSION, "enabled": False}}
        plugins |= {plugin["id"]: plugin for plugin in extra_body.get("plugins", ())}
        extra_body |= {"provider": routing, "plugins": list(plugins.values())}
    if model.provider == "hf":
        args["enable_thinking"] = thinking
        # transformers keeps only the 50 likeliest tokens unless it is told not to.
        top_k = top_k or 0
    elif model.thinking_switch:
        given = extra_body.get("chat_template_kwargs", {})
        extra_body["chat_template_kwargs"] = given | {model.thinking_switch: thinking}
    effort = {"reasoning_effort": settings.reasoning_effort} if settings.reasoning_effort else {}
    return effort | {
        "inspect": model.inspect,
        "args": args,
        "extra_body": extra_body,
        "max_tokens": settings.token_cap,
        "top_p": settings.top_p,
        "top_k": top_k,
        "seed": settings.seed,
    }


def _disable_server_defaults(
    server: str | None, top_k: int | None, given: dict[str, Any]
) -> dict[str, Any]:
    """Returns request fields that turn off all but temperature, top-p and what the user has set."""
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
    """Refuses settings that cannot work, or that the draws would record wrongly."""
    model = settings.model
    provider, slash, _ = model.inspect.partition("/")
    if not slash:
        raise InputError(
            f"model={model.inspect} is neither a file in conf/model nor PROVIDER/NAME. Write it "
            "like openai/gpt-5, or like openai-api/local/NAME for a server of your own."
        )
    if provider in SELF_STARTING and not address(settings):
        raise InputError(
            f"vtc never starts a server. Start the {provider} server yourself, and pass "
            "base_url=ADDRESS."
        )
    if True in settings.thinking and not (model.thinking_switch or settings.reasoning_effort):
        raise InputError(
            "thinking=true needs model.thinking_switch=NAME, the chat template's variable (often "
            "enable_thinking). Without it, the draws would only be labelled as thinking. For a "
            "server that takes an effort, pass reasoning_effort=. For a model that does not think, "
            "pass thinking=false."
        )
    if provider == "hf" and model.thinking_switch not in (None, "enable_thinking"):
        raise InputError(
            "Inspect's hf provider can switch thinking by enable_thinking only. For another "
            "variable, serve the model with vLLM."
        )
    _check_request_fields(settings)


def _check_request_fields(settings: GenerateSettings) -> None:
    model, provider = settings.model, settings.model.provider
    given, url = model.args | model.extra_body, urlsplit(address(settings) or "")
    if _SECRET_NAME.search(json.dumps(given)) or url.username or url.password or url.query:
        raise InputError(
            "Settings are stored with the draws, so they must not hold a key. Give keys in the "
            "environment, such as OPENAI_API_KEY."
        )
    if "seed" in given:
        raise InputError(
            "One seed in every request makes all draws equal. Use seed=N instead, which gives each "
            "draw its own."
        )
    if recorded := _RECORDED.keys() & model.extra_body.keys():
        raise InputError(
            f"Set {_RECORDED[recorded.pop()]}= itself, so that the draws record the true value."
        )
    if provider in ("hf", "vllm-completions") and settings.reasoning_effort:
        raise InputError(
            f"Inspect's {provider} provider would ignore reasoning_effort. Leave it out."
        )
    if provider == "hf" and model.extra_body:
        raise InputError("Inspect's hf provider would ignore model.extra_body. Leave it out.")
    if settings.reasoning_effort and (rivals := sorted(_EFFORT_NAMES & given.keys())):
        raise InputError(f"Leave out {rivals[0]}, and use only thinking= and reasoning_effort=.")


def check_for_ollama(settings: GenerateSettings) -> None:
    """Refuses what Ollama's OpenAI-style endpoint accepts and then ignores."""
    model = settings.model
    if model.top_k is not None or model.extra_body.keys() - _OLLAMA_FIELDS:
        raise InputError(
            "Ollama would ignore model.top_k and model.extra_body. Set them in its Modelfile."
        )
    if model.thinking_switch:
        raise InputError(
            "Ollama would ignore model.thinking_switch. Leave it out, and use model=ollama/NAME."
        )


def why_not_sent(settings: GenerateSettings, names: Sequence[str]) -> str:
    """Explains that some settings do not reach the model, and how to run without them."""
    ways = {name: f"{name}=null" for name in ("temperature", "top_p", "seed")}
    ways |= {"top_k": "model.top_k=null", "max_tokens": "another max_tokens"}
    if switch := settings.model.thinking_switch:
        ways[f"extra_body.chat_template_kwargs.{switch}"] = "model.thinking_switch=null"
    steps = (ways.get(name, f"no model.{name}") for name in names)
    message = (
        f"{', '.join(names)} would be recorded, but would not reach {settings.model.inspect}. "
        f"To run without, pass {' and '.join(dict.fromkeys(steps))}."
    )
    if settings.model.provider == "openai" and settings.base_url:
        message += " For a server other than OpenAI's, use model=openai-api/SERVICE/NAME."
    return message


def generate_config(settings: GenerateSettings, server: str | None = None) -> GenerateConfig:
    """Returns Inspect's settings for a run's requests."""
    sampling = sampling_settings(settings, server)
    provider, body, top_k = settings.model.provider, sampling["extra_body"], sampling["top_k"]
    # Inspect leaves these out of an OpenAI-style request, though the servers take them.
    if top_k is not None and provider in ("openai-api", "openrouter", *SELF_STARTING):
        body["top_k"] = top_k
    if provider == "ollama" and settings.reasoning_effort == "none":
        body["reasoning_effort"] = "none"
    return GenerateConfig(
        temperature=settings.temperature[0],
        top_p=settings.top_p,
        top_k=top_k,
        max_tokens=settings.token_cap,
        reasoning_effort=settings.reasoning_effort,
        # Or Inspect would make a paid request of its own, to see if it may ask for summaries.
        reasoning_summary="none",
        extra_body=body or None,
        # We limit them ourselves. Inspect would keep a process's first limit for all later runs.
        max_connections=_NO_LIMIT,
        # Inspect's default is to retry for ever.
        max_retries=settings.request_retries + _FIRST_TRY,
        # A cached reply would be an old draw counted as a new one.
        cache=False,
    )


def open_model(
    settings: GenerateSettings, server: str | None = None, api_key: str | None = None
) -> Model:
    """Returns a run's model. Raises `Unavailable` if its package, key or address is missing."""
    name, provider = settings.model.inspect, settings.model.provider
    args = sampling_settings(settings, server)["args"]
    if provider in _PACKAGES:
        require(_PACKAGES[provider], provider)
    # The SDK would give up after ten minutes and ask again, which favours short replies. Its own
    # retries would also come before the guard sees whose failure it is.
    seconds = args.get("client_timeout", settings.request_seconds)
    client = {"max_retries": 0, "http_client": _http_client()}
    timed = client | {"client_timeout": seconds}
    ours: dict[str, dict[str, Any]] = {
        "anthropic": {"max_retries": 0},
        "openai": timed,
        # OpenAI refuses a strict tool that has an optional parameter.
        "openai-api": timed | {"strict_tools": False},
        "openrouter": timed | {"strict_tools": False},
    }
    if provider.startswith("vllm"):
        forget_vllm_addresses()
        args = args | {"lazy_init": False}  # or it would make its client only when asked
    try:
        model = get_model(
            name,
            config=generate_config(settings, server),
            base_url=address(settings),
            api_key=api_key or _placeholder_key(name),
            memoize=False,
            **ours.get(provider, {}) | args,
        )
    except Exception as error:  # each provider has its own errors for a bad name, key or package
        cause = " ".join(re.sub(r"\[/?(?:bold|blue)\]", "", str(error)).split())
        raise Unavailable(f"Inspect cannot open {name}: {cause}") from error
    if provider not in ours:
        set_client_options(model, timeout=seconds, **client)
    return model


def _http_client() -> Any:
    """Returns a client that uses aiohttp, unless there is a SOCKS proxy, which aiohttp cannot use.

    With many connections, httpx's own transport takes ten times the CPU.
    """
    has_socks = any(proxy.startswith("socks") for proxy in getproxies().values())
    return openai.DefaultAsyncHttpxClient() if has_socks else openai.DefaultAioHttpClient()


def _placeholder_key(name: str) -> str | None:
    """Returns a made-up key for a local server that has none, since Inspect insists on one."""
    variable = service_variable(name, "API_KEY") if name.startswith("openai-api/") else None
    return "none" if variable and not os.environ.get(variable) else None

"""Holds every use of Inspect's private names. A run stops with a message if one is gone."""

import asyncio
import logging
import pkgutil
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NoReturn
from unittest.mock import patch

import inspect_ai
from inspect_ai.model import ChatMessage, ChatMessageUser, GenerateConfig, Model, ModelName

from vtc.errors import InputError, Unavailable

NEWEST_TESTED_INSPECT = "0.3.299"


def private(path: str) -> Any:
    """Returns what Inspect has at a path such as `model._call_tools:parse_tool_call`."""
    try:
        return pkgutil.resolve_name(f"inspect_ai.{path}")
    except (ImportError, AttributeError) as error:
        raise lacks(path) from error


def lacks(name: str) -> Unavailable:
    """Returns the error for something that this version of Inspect does not have."""
    return Unavailable(
        f"vtc needs {name}, which Inspect {inspect_ai.__version__} does not have. Run `pip install "
        f"--upgrade inspect-ai=={NEWEST_TESTED_INSPECT} openai`, which is known to work."
    )


def forget_vllm_addresses() -> None:
    """Makes Inspect forget the servers that it has used.

    Inspect would keep the first address that this process gave for a model's name.
    """
    private("model._providers._vllm_lora:_vllm_servers").clear()


def has_fixed_seed(model: Model) -> bool:
    """Tells whether Inspect would send one and the same seed with every request."""
    active = private("model._generate_config:active_generate_config")()
    return model.config.seed is not None or active.seed is not None


def expected_scores() -> int | None:
    """Returns the number of samples times epochs, if Inspect is computing a run's metrics.

    A metric is given only the scores that exist, so we ask the function that calls it.
    """
    code = private("_eval.task.results:eval_results").__code__
    if "samples" not in code.co_varnames:
        raise lacks("the argument `samples` of eval_results")
    callers = (frame for frame, _ in traceback.walk_stack(None) if frame.f_code is code)
    return next((frame.f_locals["samples"] for frame in callers), None)


def set_client_options(model: Model, **options: Any) -> None:
    """Sets up the OpenAI-style providers that take no model arguments for it, such as Ollama's."""
    api: Any = model.api
    if isinstance(api, private("model._providers.openai_compatible:OpenAICompatibleAPI")):
        if missing := {"client", "strict_tools"} - vars(api).keys():
            raise lacks(f"{type(api).__name__}.{missing.pop()}")
        api.client, api.strict_tools = api.client.with_options(**options), False


class MalformedCall(Exception):
    """The model wrote a tool call that cannot be read."""


def allow_one_try_at_a_call(model: Model) -> None:
    """Makes sure that a malformed call shows, since asking again would keep only the good ones.

    Inspect would give Google's models three tries, and all others one.
    """

    def refuse(*_: object) -> NoReturn:
        raise MalformedCall

    private("model._call_tools:parse_tool_call")  # which `is_malformed_call` looks for
    if ModelName(model).api == "google":
        private("model._providers.google:_malformed_function_retry")
        private("model._providers.google")._malformed_function_retry = refuse


def is_malformed_call(error: object) -> bool:
    """Tells whether an error came from a tool call of the model's that could not be read."""
    if isinstance(error, RecursionError | ValueError):
        frames = traceback.walk_tb(error.__traceback__)
        return any(frame.f_code.co_name == "parse_tool_call" for frame, _ in frames)
    return isinstance(error, MalformedCall)


class _Unsent(BaseException):
    """Carries a request out of a provider, past the handlers that it has for errors."""


def unsent_request(
    model: Model, config: GenerateConfig, messages: Sequence[ChatMessage] = ()
) -> dict[str, Any]:
    """Returns the request that a provider builds. Providers record it just before they send it."""

    def stop(*arguments: Any, **named: Any) -> NoReturn:
        raise _Unsent(create(*arguments, **named).request)

    async def build() -> dict[str, Any]:
        try:
            await model.api.generate(sent, [], "none", config)
        except _Unsent as unsent:
            return unsent.args[0]  # type: ignore[no-any-return]
        except Exception as error:
            raise InputError(f"Inspect cannot make a request to {model}: {error}") from error
        raise InputError(
            f"Inspect does not show its requests to {model}, so vtc cannot tell which settings "
            "reach it. Use another provider, such as openai-api."
        )

    sent = list(messages) or [ChatMessageUser(content="Hello.")]
    create = private("model:ModelCall.create")
    with patch("inspect_ai.model.ModelCall.create", stop), without_logging():
        return asyncio.run(build())


@contextmanager
def without_logging() -> Iterator[None]:
    """Silences Inspect's warnings, which can quote a request."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)

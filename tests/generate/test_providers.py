"""Each provider's own SDK against a loopback imitation. No request leaves this machine."""

import os
import threading

import pytest

from tests.generate.conftest import INSTANCE
from tests.generate.test_inspect import SCRIPTS
from tests.hosted_server import USAGE, Hosted
from tests.stub_server import completion, failure
from tests.support import serving
from vtc.generate.inspect_patches import NEWEST_TESTED_INSPECT

GPT_4, GPT_5, O4 = "openai/gpt-4.1", "openai/gpt-5.2", "openai/o4-mini"
SONNET, OPUS = "anthropic/claude-sonnet-4-5", "anthropic/claude-opus-4-7"
FLASH, PRO = "google/gemini-2.5-flash", "google/gemini-2.5-pro"
ROUTED, OLLAMA = "openrouter/qwen/qwen3-8b", "ollama/small"
PROVIDERS = [GPT_4, O4, SONNET, FLASH, ROUTED, OLLAMA]  # OpenAI's two use its two APIs
# Later releases send Anthropic no sampling values at all, and send OpenAI more of `extra_body`.
as_pinned = pytest.mark.as_pinned
ON_THE_WIRE = {
    "temperature": ["temperature"],
    "top_p": ["top_p", "topP"],
    "max_tokens": ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens"],
}


@pytest.fixture
def hosted(monkeypatch, stub):
    for name in list(os.environ):
        if name.startswith(("OPENAI", "ANTHROPIC", "GOOGLE", "GEMINI", "OPENROUTER", "OLLAMA")):
            monkeypatch.delenv(name)
    for provider in ("OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER"):
        monkeypatch.setenv(f"{provider}_API_KEY", "not-a-real-key")
    server = Hosted()
    with serving(server.handler()) as server.address:
        yield server


@pytest.fixture
def ask(vtc, hosted):
    def run(model, *settings):
        address = hosted.address + "/v1" * (not model.startswith(("anthropic", "google")))
        study = ("task=molecule", "edition=sample", f"instances=[{INSTANCE}]", "draws=1")
        patience = ("connections=1", "request_retries=0", "rounds=1")
        where = (f"model={model}", f"base_url={address}")
        return vtc("generate", *study, *where, *patience, *settings, "--format=json")

    return run


def sent(request, name):
    fields = request | request.get("generationConfig", {})
    return next((fields[key] for key in ON_THE_WIRE[name] if key in fields), None)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings", "temperature", "top_p", "thinking"),
    [
        (GPT_4, ["temperature=0.6"], 0.6, 0.95, False),
        (GPT_4, ["temperature=null", "top_p=null"], None, None, False),
        (GPT_5, ["temperature=0.6"], 0.6, 0.95, False),
        (GPT_5, ["thinking=true"], None, None, True),
        ("openai/gpt-5", [], None, None, True),
        (O4, ["reasoning_effort=low"], None, None, True),
        pytest.param(SONNET, ["temperature=0.6"], 0.6, None, False, marks=as_pinned),
        pytest.param(SONNET, ["top_p=0.8"], None, 0.8, False, marks=as_pinned),
        (SONNET, ["thinking=true", "max_tokens=20000"], None, None, True),
        (OPUS, [], None, None, False),
        (OPUS, ["thinking=true"], None, None, True),
        (FLASH, ["temperature=0.6"], 0.6, 0.95, False),
        (FLASH, ["thinking=true"], 1.0, 0.95, True),
        (PRO, [], 1.0, 0.95, True),
        (ROUTED, ["temperature=0.6"], 0.6, 0.95, False),
        (ROUTED, ["thinking=true"], 1.0, 0.95, True),
        (OLLAMA, ["temperature=0.6"], 0.6, 0.95, False),
        (OLLAMA, ["thinking=true"], 1.0, 0.95, True),
    ],
)
def test_what_is_recorded_is_what_was_sent(
    ask, hosted, stored, model, settings, temperature, top_p, thinking
):
    hosted.reply = lambda *_: completion("c1ccccc1")
    result = ask(model, *settings, "long_run=0")
    assert result.code == 0, result.err
    (draw,), request = stored(), hosted.requests[-1]
    recorded = draw["settings"] | {"temperature": draw.get("temperature")}
    assert {name: sent(request, name) for name in ON_THE_WIRE} == {
        name: recorded[name] for name in ON_THE_WIRE
    }
    assert (recorded["temperature"], recorded["top_p"]) == (temperature, top_p)
    # With long_run=0, the run has also found thinking in just the replies that should have it.
    assert (draw["thinking"], draw["status"]) == (thinking, "ok")
    assert (draw["input_tokens"], draw["output_tokens"]) == USAGE


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "settings", "advice"),
    [
        ("openai/gpt-5", ["temperature=[0.6,1.0]"], "temperature=null"),
        (O4, ["top_p=0.9"], "top_p=null"),
        (O4, ["thinking=false"], "always thinks"),
        (OPUS, ["temperature=0.6"], "temperature=null"),
        (SONNET, ["seed=1"], "seed=null"),
        ("openai/my-model", ["seed=1", "+model.args.responses_api=true"], "openai-api/"),
        pytest.param(GPT_5, ["+model.extra_body.min_p=0.1"], "extra_body.min_p", marks=as_pinned),
        pytest.param(GPT_5, ["model.thinking_switch=on"], "thinking_switch=null", marks=as_pinned),
        (FLASH, ["+model.extra_body.min_p=0.1"], "no model.extra_body.min_p"),
        (OLLAMA, ["model.thinking_switch=on"], "ignore model.thinking_switch"),
        ("openai-api/local/small", ["model.top_k=5"], "Modelfile"),
        ("vllm-completions/small", ["reasoning_effort=high"], "ignore reasoning_effort"),
        (ROUTED, ["thinking=false", "+model.args.reasoning_enabled=true"], "Leave out"),
        (GPT_4, ["thinking=true"], "thinking=false"),
        (OLLAMA, ["model.top_k=5"], "model.top_k=null"),
    ],
)
def test_a_setting_that_would_be_dropped_stops_the_run(ask, hosted, model, settings, advice):
    result = ask(model, *settings)
    assert (result.code, advice in result.err, hosted.requests) == (2, True, []), result.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "where"),
    [
        (O4, lambda request: request["reasoning"]["effort"]),
        (OPUS, lambda request: request["output_config"]["effort"]),
        (ROUTED, lambda request: request["reasoning"]["effort"]),
        (OLLAMA, lambda r: r.get("reasoning_effort") or r["reasoning"]["effort"]),
    ],
)
def test_the_reasoning_effort_is_sent_and_recorded(ask, hosted, stored, model, where):
    assert ask(model, "reasoning_effort=high").code == 0
    assert where(hosted.requests[0]) == stored()[0]["settings"]["reasoning_effort"] == "high"


@as_pinned
def test_a_setting_that_the_server_refuses_stops_the_run_soon(ask, hosted):
    result = ask(SONNET, "temperature=0.6", "top_p=0.9", "draws=30")
    assert (result.code, len(hosted.requests)) == (1, 16)
    assert "cannot both be specified" in result.err


def test_a_model_that_thinks_unasked_is_not_recorded_as_not_thinking(ask, hosted, stored):
    hosted.reply = lambda *_: completion("c1ccccc1", reasoning="Let me think.")
    result = ask(ROUTED, "draws=5")
    assert (result.code, "thinking=true" in result.err, len(hosted.requests)) == (2, True, 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "reply"),
    [
        (GPT_4, failure(400, "This API key is blocked by your organization's policy")),
        (O4, completion("", "incomplete")),
        (FLASH, completion("", "feedback alone")),
    ],
)
def test_a_fault_that_inspect_passes_on_as_a_reply_is_no_draw(ask, hosted, stored, model, reply):
    hosted.reply = lambda *_: reply
    assert (ask(model).code, stored("draws")) == (1, [])


@pytest.mark.slow
@pytest.mark.parametrize("model", PROVIDERS)
def test_an_empty_reply_is_the_model_s_only_if_it_has_tokens(ask, hosted, stored, model):
    hosted.reply = lambda *_: completion(None)
    hosted.counts_tokens = hosted.shows_thinking = False
    result = ask(model)
    assert (result.code, stored("draws")) == (1, [])
    assert "no content and no output tokens" in result.err
    hosted.counts_tokens = True
    assert ask(model).code == 0
    assert [draw["quality"] for draw in stored()] == [0]


@pytest.mark.slow
@pytest.mark.parametrize("model", [GPT_4, O4, SONNET, ROUTED])
def test_words_about_filtering_do_not_make_a_filter(ask, hosted, stored, model):
    hosted.reply = lambda *_: failure(400, "Prompt blocked: content filtering service is down")
    assert (ask(model).code, stored("draws")) == (1, [])


@pytest.mark.parametrize("own", [[], [{"id": "web"}]])
def test_openrouter_is_told_not_to_compress_prompts(ask, hosted, own):
    assert ask(ROUTED, *["+model.extra_body.plugins=[{id:web}]"] * len(own)).code == 0
    off = {"id": "context-compression", "enabled": False}
    assert hosted.requests[0]["plugins"] == [off, *own]


def test_a_reasoning_model_that_shows_no_reasoning_can_be_run(ask, hosted, stored):
    hosted.shows_thinking = False
    assert ask(O4, "long_run=0").code == 0
    assert [draw["thinking"] for draw in stored()] == [True]


@pytest.mark.slow
@pytest.mark.parametrize("model", [GPT_4, ROUTED, OLLAMA, "openai-api/local/small", "vllm/small"])
def test_a_slow_request_is_sent_once_and_no_tool_is_strict(ask, hosted, model):
    released = threading.Event()
    hosted.reply = lambda *_: released.wait(60) and completion("C")
    result = ask(model, "task=evidence", "instances=[home-0]", "request_seconds=2", "check=false")
    released.set()
    assert (result.code, "Timeout" in result.err, len(hosted.requests)) == (1, True, 1), result.err
    assert not hosted.requests[0]["tools"][0]["function"].get("strict")


@pytest.mark.parametrize(
    ("model", "name"),
    [
        (FLASH, "model._providers.google._malformed_function_retry"),
        (GPT_4, "model._call_tools.parse_tool_call"),
        ("vllm/small", "model._providers._vllm_lora._vllm_servers"),
    ],
)
def test_a_private_name_that_is_gone_stops_the_run(ask, hosted, monkeypatch, model, name):
    monkeypatch.delattr(f"inspect_ai.{name}")
    result = ask(model, "check=false")
    assert (result.code, hosted.requests) == (2, [])
    assert f"inspect-ai=={NEWEST_TESTED_INSPECT}" in result.err


def test_a_cache_key_is_no_secret(ask, hosted):
    assert ask(GPT_4, "+model.extra_body.prompt_cache_key=run-1").code == 0
    assert hosted.requests[0]["prompt_cache_key"] == "run-1"


@pytest.mark.slow
@pytest.mark.parametrize("model", PROVIDERS)
@pytest.mark.parametrize(
    "task", ["bugs", "evidence", "diagnosis", pytest.param("repair", marks=pytest.mark.container)]
)
def test_each_provider_works_on_each_task(ask, hosted, stored, request, model, task):
    if needed := {"bugs": "cpp", "repair": "docker"}.get(task):
        request.getfixturevalue(needed)
    instance, turns, status = SCRIPTS[task]
    hosted.reply = lambda number, _: turns[number]
    result = ask(model, f"task={task}", f"instances=[{instance}]")
    assert result.code == 0, result.err
    assert ([draw["status"] for draw in stored()], len(hosted.requests)) == ([status], len(turns))


@pytest.mark.slow
@pytest.mark.parametrize("model", PROVIDERS)
def test_a_cut_off_reply_is_the_model_s_failure_and_an_outage_is_not(ask, hosted, stored, model):
    hosted.reply = lambda *_: failure(529 if model == SONNET else 503, "Overloaded")
    assert (ask(model).code, stored("draws")) == (1, [])
    hosted.reply = lambda *_: completion("c1ccccc1", "length")
    assert ask(model).code == 0
    assert [(draw["stop_reason"], draw["outcomes"]) for draw in stored()] == [("max_tokens", [])]


def test_google_gets_one_try_at_a_tool_call_like_everyone_else(ask, hosted, stored):
    hosted.reply = lambda *_: completion(None, "MALFORMED_FUNCTION_CALL")
    assert ask(FLASH, "task=evidence", "instances=[home-0]").code == 0
    assert (len(hosted.requests), stored()[0]["quality"]) == (1, 0)


def test_no_draw_is_made_from_a_prompt_that_ollama_would_cut(ask, hosted, stored):
    hosted.context = 20
    assert ask(OLLAMA, "check=false").code == 0
    assert ([draw["stop_reason"] for draw in stored()], hosted.requests) == (["model_length"], [])

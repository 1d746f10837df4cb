"""Turns one of vtc's tasks into a task of Inspect AI."""

import asyncio
import os
import threading
from functools import partial
from typing import Any

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import GenerateConfig, Model, ModelName, get_model
from inspect_ai.scorer import Score, Scorer, Target, mean, scorer
from inspect_ai.solver import Generate, Solver, TaskState, solver

from vtc import api
from vtc.errors import Incomplete, InputError
from vtc.evals._metric import vtc_at
from vtc.generate.chat import InspectChat
from vtc.generate.guard import guarded
from vtc.generate.inspect_patches import has_fixed_seed
from vtc.generate.plan import PlannedRun, plan_runs
from vtc.generate.provider import SELF_STARTING
from vtc.generate.server import service_variable
from vtc.readers.inspect_logs import DRAW
from vtc.records.draws import CUT_OFF_REASONS, REPLY_FIELDS, SCORER_FAILURE_PREFIX, Submission
from vtc.settings.parsing import as_settings
from vtc.settings.study import compose_study
from vtc.utils.cores import usable_cores


def inspect_task(
    settings: dict[str, Any], thinking_switch: str | None, k: int | list[int] | None
) -> inspect_ai.Task:
    """Returns the task that some settings of `vtc generate` describe, with its draws as epochs.

    It reports VTC at `k`, or else at 1 and at the task's budget.
    """
    # Inspect's own command names the model, so this name is never used.
    (run,) = plan_runs(compose_study(as_settings(settings | {"model": "mockllm/any"})))
    thinking, draws = run.configuration.thinking, len(run.grid)
    if thinking and not thinking_switch:
        raise InputError(
            "thinking=true needs thinking_switch=NAME, the chat template's variable that turns "
            "thinking on. It is often enable_thinking."
        )
    run.task.toolchain()
    switch = {"chat_template_kwargs": {thinking_switch: thinking}} if thinking_switch else None
    return inspect_ai.Task(
        dataset=[Sample(input=name, id=name) for name in run.instances],
        solver=_attempt(run),
        scorer=validate(run.configuration.task, run.edition().name),
        metrics=[mean(), vtc_at(k or sorted({1, min(draws, run.settings.task.budget or draws)}))],
        epochs=draws,
        config=GenerateConfig(
            temperature=run.configuration.temperature,
            top_p=run.settings.top_p,
            max_tokens=run.settings.token_cap,
            extra_body=switch,
        ),
    )


def _attempt(run: PlannedRun) -> Solver:
    task, edition, _, _, thinking, *_ = run.configuration

    @solver(name="attempt")
    def attempt() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            instance = run.instances[str(state.sample_id)]
            send = partial(_model().generate, cache=False)
            chat = InspectChat(send, run.prompts, thinking, number=state.epoch - 1)
            submission = await run.task.attempt(instance, chat)
            state.messages = chat.messages
            state.output.completion = submission.output
            state.metadata[DRAW] = {
                "task": task,
                "edition": edition,
                "thinking": thinking,
                "instance_fingerprint": instance.fingerprint,
                **{field: getattr(submission, field) for field in REPLY_FIELDS},
                **chat.details({}),
                **({"temperature": None} if "temperature" in chat.not_sent else {}),
            }
            return state

        return solve

    return attempt()


def _model() -> Model:
    model = get_model()
    variable = service_variable(str(model), "BASE_URL") or ""
    given = model.explicit_base_url or model.api.base_url or model.model_args.get("port")
    if ModelName(model).api in SELF_STARTING and not (given or os.environ.get(variable)):
        raise InputError(
            "vtc never starts a server. Start the model's server yourself, and pass "
            "--model-base-url."
        )
    if has_fixed_seed(model):
        raise InputError("One seed in every request makes all draws equal. Leave out --seed.")
    return guarded(model)


@scorer(metrics=[])
def validate(task: str, edition: str) -> Scorer:
    """Returns a scorer that gives each attempt the verdict of `vtc score`."""
    loaded = api.load_task(task, edition=edition, workers=1)
    cores = threading.Semaphore(usable_cores())

    def judge(name: str, draw: dict[str, Any]) -> Score:
        reply = Submission(draw["output"], draw["trace"], draw["answer"])
        is_cut_off = draw["stop_reason"] in CUT_OFF_REASONS
        with cores:
            (verdict,) = loaded.score(name, [reply], cut_off=[is_cut_off], units=True)
        # One answer alone cannot show that the scorer is sound.
        if verdict.status.startswith(SCORER_FAILURE_PREFIX):
            raise Incomplete(
                f"An answer to {name!r} has no verdict. Its status is {verdict.status}."
            )
        metadata = {"outcomes": verdict.outcomes, "units": verdict.units}
        return Score(value=verdict.quality, explanation=verdict.status, metadata=metadata)

    async def score(state: TaskState, target: Target) -> Score:
        return await asyncio.to_thread(judge, str(state.sample_id), state.metadata[DRAW])

    return score

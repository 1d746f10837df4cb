"""Gives rewards for training a model on coverage."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import inf, isclose
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from vtc.errors import InputError
from vtc.stats import added_coverage

if TYPE_CHECKING:
    from vtc.api._task import LoadedTask


def coverage_rewards(group: Iterable[Any], *, k: int) -> list[float]:
    """Gives each of one prompt's replies the coverage that it adds to k - 1 others, on average.

    Args:
        group: A verdict for each reply, or its list of outcomes, or a map from those to weights.
        k: The number of attempts whose coverage is rewarded. It is at most the number of replies.
    """
    members = list(group)
    _check_k(k, len(members))
    verdicts = list(filter(_is_verdict, members))
    numbers = [each["draw"] for each in verdicts if "draw" in each]
    if len({each.get("instance") for each in verdicts}) > 1 or len(set(numbers)) < len(numbers):
        raise InputError(
            "A group must hold the replies to one instance. If the task has `same`, they must also "
            "come from one call of `score`."
        )
    draws = [_weights(each["outcomes"] if _is_verdict(each) else each) for each in members]
    first: dict[str, float] = {}
    for outcome, weight in (pair for draw in draws for pair in draw.items()):
        if not isclose(weight, first.setdefault(outcome, weight)):
            raise InputError(
                f"The outcome {outcome!r:.80} has the weights {first[outcome]} and {weight}. Give "
                "it one weight throughout its instance."
            )
    return added_coverage(draws, int(k))


def _check_k(k: int, replies: int) -> None:
    if not (isinstance(k, Integral) and 1 <= k <= replies):
        raise InputError(f"k must be a whole number from 1 to the {replies} replies, not {k!r}.")


def _is_verdict(member: object) -> bool:
    return isinstance(member, Mapping) and isinstance(member.get("outcomes"), list | dict)


def _weights(outcomes: Any) -> dict[str, float]:
    """Refuses what would be misread, such as one string, which is a list of its letters."""
    if isinstance(outcomes, Iterable) and not isinstance(outcomes, str | bytes):
        pairs = outcomes.items() if isinstance(outcomes, Mapping) else [(o, 1) for o in outcomes]
        if all(
            isinstance(name, str | Integral) and isinstance(weight, Real) and 0 <= weight < inf  # type: ignore[operator]
            for name, weight in pairs
        ):
            return {str(name): float(weight) for name, weight in pairs}
    raise InputError(
        f"{outcomes!r:.80} is not a verdict, a list of outcomes ([] for none), or a map from "
        "outcomes to weights."
    )


def trl_reward(
    task: "LoadedTask", config: Any, *, k: int, method: str | None = None
) -> Callable[..., list[float]]:
    """Returns a reward function that TRL's `GRPOTrainer` takes as it is.

    The trainer's dataset needs the columns "prompt" and "instance".

    Args:
        task: The task that scores the completions, from `load_task`.
        config: The trainer's `GRPOConfig`. TRL tells a reward function neither the size of a group
            nor the limit on tokens, so both are read from here.
        k: The number of attempts whose coverage is rewarded. It is at most the size of a group.
        method: The method that the prompts were made with, if they ask for several answers.
    """
    size = config.num_generations
    _check_k(k, size)
    if config.num_generations_eval not in (None, size):
        raise InputError(
            "TRL does not tell a reward function whether it is evaluating, so leave out "
            "num_generations_eval."
        )
    if task.uses_tools:
        raise InputError(
            f"An attempt at {task.name} uses tools, so one completion is no attempt. Use "
            "`task.attempt` and `coverage_rewards` in a loop of your own."
        )
    return partial(coverage_reward, task, k, method, size, config.max_completion_length or inf)


def coverage_reward(
    task: "LoadedTask",
    k: int,
    method: str | None,
    size: int,
    max_tokens: float,
    /,
    *,
    completions: Sequence[Any],
    completion_ids: Sequence[Sequence[int]],
    instance: Sequence[str] | None = None,
    **_: object,
) -> list[float]:
    """Rewards one process's share of a batch, in which each group's replies stand together."""
    if instance is None:
        raise InputError("The dataset needs a column 'instance', with the id of each prompt.")
    # The processes take equal shares in turn, so a group is split only if this is not whole.
    if len(completions) % size:
        raise InputError(
            f"This process has {len(completions)} replies, so a group of {size} is split between "
            "processes. Make per_device_train_batch_size times steps_per_generation a multiple of "
            "num_generations, and per_device_eval_batch_size too."
        )
    cut_off = [len(ids) >= max_tokens for ids in completion_ids]
    replies = list(map(_reply, completions))
    verdicts = task.score(instance, replies, cut_off=cut_off, method=method, group_size=size)
    groups = (verdicts[start : start + size] for start in range(0, len(verdicts), size))
    return [reward for group in groups for reward in coverage_rewards(group, k=k)]


def _reply(completion: str | list[dict[str, Any]]) -> str:
    """Returns a completion's text. If TRL has set its thinking apart, a tag marks where it ends."""
    if isinstance(completion, str):
        return completion
    message = completion[-1]
    has_thought = message.get("reasoning_content") or message.get("thinking")
    return ("</think>" if has_thought else "") + (message.get("content") or "")

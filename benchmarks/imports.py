"""Reading an Inspect log, beside Inspect's own `read_eval_log`."""

import time
from collections.abc import Iterator

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.log import read_eval_log
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import pattern

from benchmarks.measure import Figure, Inputs
from vtc.importers import Reader
from vtc.settings.schema import Reading

SAMPLES, EPOCHS = 100, 10


def reply(*_: object) -> ModelOutput:
    output = ModelOutput.from_content("mockllm/model", "Some reasoning. " * 40 + "Answer: 2")
    output.usage = ModelUsage(output_tokens=1)  # or the mock would download a tokenizer
    return output


def figures(inputs: Inputs) -> Iterator[Figure]:
    dataset = [Sample(f"Name a prime, for the {n}th time.", target="2") for n in range(SAMPLES)]
    (log,) = inspect_ai.eval(
        inspect_ai.Task(dataset, scorer=pattern(r"Answer: (\d)"), epochs=EPOCHS),
        model=get_model("mockllm/model", custom_outputs=reply),
        log_dir=str(inputs.folder),
        display="none",
        log_realtime=False,
        ctl_server=False,
    )
    (path,) = inputs.folder.glob("*.eval")
    start = time.perf_counter()
    theirs = read_eval_log(log.location).samples or []
    middle = time.perf_counter()
    ours = [draw for _, draw in Reader(Reading()).scored(path, "")]
    taken = time.perf_counter() - middle
    expected = {
        (str(s.id), s.epoch - 1): (
            s.output.completion,
            [x.answer for x in (s.scores or {}).values()],
        )
        for s in theirs
    }
    if {(d.instance, d.draw): (d.output, d.outcomes) for d in ours} != expected or not ours:
        raise SystemExit("the two readers disagree")
    what = f"A log ({len(ours) / taken:,.0f} samples a second), times as fast as `read_eval_log`"
    yield Figure("imports", what, (middle - start) / taken, least=20)

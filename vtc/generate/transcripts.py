"""Writes conversations as Inspect's logs, which `inspect view` opens."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from uuid import uuid4

from inspect_ai import log
from inspect_ai.model import ChatMessage

from vtc.generate.plan import PlannedRun

_SAMPLES_IN_A_LOG = 500  # they wait in memory until it is written


@dataclass
class Transcripts:
    """Collects the conversations of a run. Those of a licensed edition are never written."""

    run: PlannedRun
    _samples: list[log.EvalSample] = field(default_factory=list)

    async def add(self, name: str, messages: list[ChatMessage], metadata: dict[str, str]) -> None:
        """Adds a conversation, with the events that Inspect has recorded in the current task."""
        sample = log.EvalSample(id=name, epoch=1, input=name, target="", metadata=metadata)
        sample.messages, sample.events = messages, list(log.transcript().events)
        for event in sample.events:
            if event.event == "model":
                event.call = None  # the raw request would repeat the conversation at each turn
        self._samples.append(sample)
        if len(self._samples) >= _SAMPLES_IN_A_LOG:
            await self.write()

    async def write(self) -> None:
        """Writes the conversations that are waiting to a new log."""
        samples, self._samples = self._samples, []
        if not samples or self.run.edition().is_restricted:
            return
        now, task = datetime.now(UTC), self.run.configuration.task
        spec = log.EvalSpec(
            created=now.isoformat(),
            task=task,
            task_id=uuid4().hex,
            dataset=log.EvalDataset(samples=len(samples)),
            model=self.run.settings.model.inspect,
            config=log.EvalConfig(),
            metadata=self.run.configuration.as_row(),
        )
        # By this name, our readers know that the log has no scores.
        plan = log.EvalPlan(steps=[log.EvalPlanStep(solver="vtc_draw")])
        name = f"{now:%Y-%m-%dT%H-%M-%S}_{task}_{spec.task_id}.eval"
        (folder := self.run.settings.out / "logs").mkdir(parents=True, exist_ok=True)
        written = log.EvalLog(status="success", eval=spec, plan=plan, samples=samples)
        await log.write_eval_log_async(written, folder / name)

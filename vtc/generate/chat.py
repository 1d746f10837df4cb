"""The model as one attempt sees it."""

import re
from dataclasses import dataclass
from typing import Any

from inspect_ai.model import (
    ChatMessageUser,
    ContentReasoning,
    GenerateConfig,
    ModelOutput,
    get_model,
)
from inspect_ai.solver import TaskState

from vtc.generate.prompts import Prompts
from vtc.thinking import mentions_thinking

# vLLM's and llama.cpp's words, which Inspect's openai-api provider does not know.
_CONTEXT_OVERFLOW = re.compile(
    r"BadRequestError\(.*(?:maximum context length|exceeds the available context size)"
)


@dataclass
class InspectChat:
    state: TaskState
    prompts: Prompts
    thinking: bool
    seed: int | None

    def __post_init__(self) -> None:
        self.state.messages = []
        self._outputs: list[ModelOutput] = []

    async def ask(self, template: str, **values: object) -> str:
        self.state.messages.append(ChatMessageUser(content=self.prompts.render(template, values)))
        output = await self._generate()
        self.state.messages.append(output.message)
        self.state.output = output
        self._outputs.append(output)
        return self._reply(output)

    def details(self) -> dict[str, Any]:
        """The draw's fields that come from the provider."""
        usages = [output.usage for output in self._outputs if output.usage]
        details: dict[str, Any] = {"stop_reason": self.state.output.stop_reason}
        # The hf provider reports the padded length of a whole batch.
        if usages and self.state.model.api != "hf":
            details["input_tokens"] = sum(u.total_tokens - u.output_tokens for u in usages)
            details["output_tokens"] = sum(u.output_tokens for u in usages)
        return details

    async def _generate(self) -> ModelOutput:
        model = get_model()
        try:
            return await model.generate(
                self.state.messages, config=GenerateConfig(seed=self.seed), cache=False
            )
        except RuntimeError as error:
            # Inspect's message is the request, and on its last line the server's answer.
            if not _CONTEXT_OVERFLOW.match(str(error).rpartition("\n")[2]):
                raise
            return ModelOutput.from_content(model.name, "", stop_reason="model_length")

    def _reply(self, output: ModelOutput) -> str:
        # Inspect hands back the server's refusal as if the model had written it.
        if output.stop_reason in ("model_length", "content_filter") and output.usage is None:
            return ""
        text, content = output.completion, output.message.content
        thought_apart = any(isinstance(part, ContentReasoning) for part in content)
        if self.thinking and output.stop_reason != "stop" and not thought_apart:
            # Many chat templates write the opening tag, so cut-off thinking has no tag at all.
            return text if mentions_thinking(text) else f"<think>{text}"
        return text

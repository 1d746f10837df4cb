# For tasks with tools, use smollm3-3b-tools.
defaults:
  - vllm
  - _self_

name: SmolLM3-3B
inspect: openai-api/vllm/${.serve.model}
thinking_switch: enable_thinking
serve:
  model: HuggingFaceTB/SmolLM3-3B
  revision: fcdab600285a1a9288ed2b08a38e2499bb9cca79
  reasoning-parser: qwen3
  tool-call-parser: hermes
  max-model-len: 8192
  trust-request-chat-template: true

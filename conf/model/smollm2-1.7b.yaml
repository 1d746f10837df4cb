# This model cannot call tools.
defaults:
  - vllm
  - _self_

name: SmolLM2-1.7B-Instruct
inspect: openai-api/vllm/${.serve.model}
serve:
  model: HuggingFaceTB/SmolLM2-1.7B-Instruct
  revision: 31b70e2e869a7173562077fd711b654946d38674
  tool-call-parser: hermes # vLLM's automatic tool choice does not start without a parser.
  max-model-len: 8192

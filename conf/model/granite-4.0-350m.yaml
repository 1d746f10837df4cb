defaults:
  - vllm
  - _self_

name: granite-4.0-350m
inspect: openai-api/vllm/${.serve.model}
serve:
  model: ibm-granite/granite-4.0-350m
  revision: bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2
  tool-call-parser: granite4
  max-model-len: 8192

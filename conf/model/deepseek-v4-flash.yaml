defaults:
  - vllm
  - _self_

name: DeepSeek-V4-Flash
inspect: openai-api/vllm/${.serve.model}
thinking_switch: thinking
serve:
  model: deepseek-ai/DeepSeek-V4-Flash
  reasoning-parser: deepseek_v4
  tool-call-parser: deepseek_v4
  tokenizer-mode: deepseek_v4
  max-model-len: 262144
  tensor-parallel-size: 8
  enable-expert-parallel: true
  kv-cache-dtype: fp8 # vLLM has no other for this model
  block-size: 256

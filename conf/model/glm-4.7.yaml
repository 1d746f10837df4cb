defaults:
  - vllm
  - _self_

name: GLM-4.7-FP8
inspect: openai-api/vllm/${.serve.model}
thinking_switch: enable_thinking
serve:
  model: zai-org/GLM-4.7-FP8
  reasoning-parser: glm45
  tool-call-parser: glm47
  max-model-len: 202752
  tensor-parallel-size: 4

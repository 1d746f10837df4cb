defaults:
  - llama-cpp
  - _self_

name: SmolLM3-3B
thinking_switch: enable_thinking

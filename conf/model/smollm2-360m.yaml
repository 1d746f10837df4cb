defaults:
  - llama-cpp
  - _self_

name: SmolLM2-360M-Instruct

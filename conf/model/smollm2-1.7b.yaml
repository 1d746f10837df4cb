defaults:
  - llama-cpp
  - _self_

name: SmolLM2-1.7B-Instruct

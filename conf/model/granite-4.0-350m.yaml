defaults:
  - llama-cpp
  - _self_

name: granite-4.0-350m

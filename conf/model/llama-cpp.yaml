# A model behind llama.cpp's server.
defaults:
  - default
  - _self_

inspect: openai-api/llama-cpp/${.name}
server: llamacpp
address: http://127.0.0.1:8080/v1

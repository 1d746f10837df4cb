# A model behind vLLM. Unlike Inspect's vllm provider, openai-api never starts a server itself.
defaults:
  - default
  - _self_

inspect: openai-api/vllm/${.name}
server: vllm
address: http://127.0.0.1:8000/v1

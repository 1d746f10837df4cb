# A model behind llama.cpp's server. By default that server also cuts by top-k and min-p, and
# applies the temperature last; the paper samples by temperature and then top-p alone.
defaults:
  - default
  - _self_

inspect: openai-api/llama-cpp/${.name}
extra_body:
  samplers: [temperature, top_p]

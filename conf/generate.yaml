defaults:
  - task: default
  - model: default
  - executor: local
  - bootstrap
  - _self_
  - study: null

edition: null # paper
instances: null # all
source: null # a baseline's data, if it needs any
prompts: null # a folder of templates that replace the task's own

temperature: 1.0 # one value or a list
thinking: false # one value or a list
draws: ${task.draws}
max_tokens: null # the task's cap for the thinking mode
top_p: 0.95
seed: null # if set, each draw gets its own seed, derived from this one

base_url: null # the provider's own variable or default
connections: 16 # requests in flight
request_seconds: 21600 # for the openai, openai-api and vllm providers
request_retries: 2 # of one request, with Inspect's back-off
rounds: 3 # passes over the draws that are still missing

out: output
score: true

# What a model gets unless a file of its own name says otherwise.
name: ??? # as draws and tables show it
inspect: ${.name} # provider/model, as Inspect AI names it
args: {} # for the provider's constructor
extra_body: {} # added to each request
top_k: null # none
# vllm or llamacpp: turn off what that server would add to temperature and top-p.
# other: leave the server's defaults. null: ask the server what it is.
server: null
address: null # without base_url= or the provider's variable
thinking_switch: null # the chat template's variable, such as enable_thinking
serve: {} # the flags of the vllm service

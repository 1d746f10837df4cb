# What a model gets unless a file of its own name says otherwise.

name: ??? # As draws and tables show it.
inspect: ${.name} # PROVIDER/MODEL, as Inspect AI names it. Without it, the name.
args: {} # For the provider's constructor.
extra_body: {} # Added to each request.
top_k: null # Without it, none is sent.
# With vllm or llamacpp, what that server would add to temperature and top-p is turned off. With
# other, its defaults stay. Without it, the server is asked what it is.
server: null
address: null # Used if neither base_url= nor the provider's variable is set.
thinking_switch: null # The chat template's variable, such as enable_thinking.
serve: {} # The flags of the vllm service.

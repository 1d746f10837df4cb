# What a model gets unless a file of its own name says otherwise.

name: ??? # Gives the name that draws and tables show for the model.
# Gives Inspect AI's name for the model, as PROVIDER/NAME. Without it, model.name is used.
inspect: ${.name}
args: {} # Passes arguments to Inspect's provider, each written as +model.args.KEY=VALUE.
extra_body: {} # Adds fields to each request, each written as +model.extra_body.KEY=VALUE.
top_k: null # Gives the model's own top-k for sampling, which top_k= replaces.
# Says what serves the model. With vllm or llamacpp, the sampling that this server would add to
# temperature and top-p is turned off. With other, the server's defaults stay. Without it, the
# server is asked what it is.
server: null
# Gives the server's address, if neither base_url= nor the provider's environment variable does.
address: null
# Names the variable of the chat template that turns thinking on, such as enable_thinking.
thinking_switch: null
serve: {} # Gives the flags that the vllm service of Docker Compose starts this model with.

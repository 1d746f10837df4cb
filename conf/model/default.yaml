# What a model gets unless a file of its own name says otherwise.
name: ??? # as draws and tables show it
inspect: ${.name} # provider/model, as Inspect AI names it
args: {} # for the provider's constructor
extra_body: {} # added to each request
top_k: null # none is sent, so a server's own default applies
thinking_switch: null # the chat template's variable, such as enable_thinking

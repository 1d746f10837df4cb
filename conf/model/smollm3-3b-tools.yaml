# SmolLM3's own chat template leaves earlier tool calls out of the conversation, and the model then
# writes its second call in the wrong form. This template puts them in. It is sent with each request,
# so every draw records it. It has a fixed date, takes no system message, and is not for thinking.
defaults:
  - smollm3-3b
  - _self_

extra_body:
  chat_template: |-
    <|im_start|>system
    ## Metadata

    Knowledge Cutoff Date: June 2025
    Today Date: 01 January 2027
    Reasoning Mode: /no_think

    ## Custom Instructions

    You are a helpful AI assistant named SmolLM, trained by Hugging Face.

    {% if tools %}
    ### Tools

    You may call one or more functions to assist with the user query.
    You are provided with function signatures within <tools></tools> XML tags:

    <tools>
    {% for tool in tools %}
    {{ tool }}
    {% endfor %}
    </tools>

    For each function call, return a json object with function name and arguments within <tool_call></tool_call> XML tags:
    <tool_call>
    {"name": <function-name>, "arguments": <args-json-object>}
    </tool_call>

    <|im_end|>
    {% endif %}
    {% for turn in messages %}
    {% if turn.role == "assistant" %}
    <|im_start|>assistant
    <think>

    </think>
    {{ (turn.content or "") | trim }}
    {%- for call in turn.tool_calls or [] %}
    {{ "\n" if (turn.content or "") | trim or not loop.first }}<tool_call>
    {{ {"name": call.function.name, "arguments": call.function.arguments} | tojson }}
    </tool_call>
    {%- endfor %}<|im_end|>
    {% else %}
    <|im_start|>user
    {{ turn.content }}<|im_end|>
    {% endif %}
    {% endfor %}
    <|im_start|>assistant
    <think>

    </think>{{ "\n" }}

"""Read one streamed reply with its vendor's SDK, and print its text, calls and usage as JSON.

usage: sdk_reader.py API URL
"""
import json
import sys

MESSAGES = [{"role": "user", "content": "go"}]


def chat(url):
    import openai
    from openai.lib.streaming.chat import ChatCompletionStreamState
    state = ChatCompletionStreamState()
    for chunk in openai.OpenAI(base_url=url, api_key="none").chat.completions.create(
            model="m", messages=MESSAGES, stream=True):
        state.handle_chunk(chunk)
    reply = state.current_completion_snapshot
    message = reply.choices[0].message
    calls = [[c.id, c.function.name, json.loads(c.function.arguments)]
             for c in message.tool_calls or []]
    return message.content or "", calls, [reply.usage.prompt_tokens, reply.usage.completion_tokens]


def responses(url):
    import openai
    *_, last = openai.OpenAI(base_url=url, api_key="none").responses.create(
        model="m", input=MESSAGES, stream=True)
    reply = last.response
    calls = [[item.call_id, item.name, json.loads(item.arguments)]
             for item in reply.output if item.type == "function_call"]
    return reply.output_text, calls, [reply.usage.input_tokens, reply.usage.output_tokens]


def messages(url):
    import anthropic
    client = anthropic.Anthropic(base_url=url.removesuffix("/v1"), api_key="none")
    with client.messages.stream(model="m", messages=MESSAGES, max_tokens=100) as stream:
        reply = stream.get_final_message()
    usage = reply.usage
    prompt = (usage.input_tokens + (usage.cache_read_input_tokens or 0)
              + (usage.cache_creation_input_tokens or 0))
    return ("".join(block.text for block in reply.content if block.type == "text"),
            [[b.id, b.name, b.input] for b in reply.content if b.type == "tool_use"],
            [prompt, usage.output_tokens])


if __name__ == "__main__":
    read = {"chat": chat, "responses": responses, "anthropic": messages}[sys.argv[1]]
    print(json.dumps(dict(zip(("text", "calls", "usage"), read(sys.argv[2])))))

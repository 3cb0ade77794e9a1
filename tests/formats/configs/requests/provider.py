import json
import os
import urllib.request


def call_api(prompt, options, context):
    content = f"{prompt} {options['config']['tone']} {context['vars']['system']}"
    body = json.dumps({"model": "own-code", "messages": [{"role": "user", "content": content}]})
    with urllib.request.urlopen(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", body.encode()) as reply:
        data = json.load(reply)
    usage = {"prompt": data["usage"]["prompt_tokens"], "completion": data["usage"]["completion_tokens"]}
    text = data["choices"][0]["message"]["content"]
    return {"output": {"ripe": 1} if text is None else text, "tokenUsage": usage}

from openai import OpenAI
from retrieval import best_note

client = OpenAI(max_retries=0)  # the gate retries


def answer(case):
    prompt = f"Note: {best_note(case['question'])}\n\nAnswer briefly from the note: {case['question']}"
    reply = client.chat.completions.create(model="gpt-6-luna", messages=[{"role": "user", "content": prompt}])
    return {
        "output": reply.choices[0].message.content,
        "model": reply.model,
        "fingerprint": reply.system_fingerprint,
        "usage": reply.usage,
    }

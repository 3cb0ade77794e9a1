from openai import OpenAI

SYSTEM = "Say whether the review is positive or negative. Answer with one word."
EXAMPLES = [
    ("The lamp is bright and looks lovely.", "positive"),
    ("The handle snapped off in a week.", "negative"),
    ("Rude staff and cold soup.", "negative"),
    ("A charming film that I would watch again.", "positive"),
]
client = OpenAI()


def classify(review):
    messages = [{"role": "system", "content": SYSTEM}]
    for text, label in EXAMPLES:
        messages += [{"role": "user", "content": f"Review: {text}"}, {"role": "assistant", "content": label}]
    messages.append({"role": "user", "content": f"Review: {review}"})
    return client.chat.completions.create(
        model="smollm2:360m", messages=messages, temperature=0.8, max_tokens=3
    )

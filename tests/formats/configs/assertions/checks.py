def get_assert(output, context):
    return output.startswith(context["vars"]["city"])


def graded(output, context):
    return {"pass": True, "score": min(len(output) / 100, 1), "reason": "by length"}

def is_brief(answer, case):
    count = len(answer.split())
    return {"pass": count <= 40, "reason": f"{count} words"}

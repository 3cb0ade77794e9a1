"""What must be so before a suite's scores can earn a pass."""

from collections import Counter, defaultdict

from gate.core.answer import Answer
from gate.core.variant import SIDES
from gate.log.counting import is_failure
from gate.log.file import RecordReader
from gate.log.index import CallSummary, SuiteCalls
from gate.results.rows import MODEL_SECONDS

CACHED_SHARE = 0.1  # of the repeats; fewer may be ids that match by chance
FIXES = {
    "cut-off": "were cut off. Raise the token limit under `params`.",
    "too-long": "had too long a prompt. Shorten it, or use a model with more context.",
    "filtered": "were stopped by a content filter. Change the filter's settings, or leave those cases out.",
    "refused": "were refused. Mend the prompt, or leave those cases out.",
    "empty": 'had an empty answer. Mend the prompt, or check for it with `equals: ""`.',
    "timed-out": "timed out. Mend the code, or raise the suite's `timeout`.",
    "crashed": "crashed. Mend the code, or install what it needs with `setup`.",
}


def mostly_fails(recorded: SuiteCalls, records: RecordReader) -> str | None:
    """A base that mostly gives no answer measures nothing. Nor does a new suite."""
    side = "base" if recorded.suite.state == "changed" else "head"
    rows = [row for _, row in sorted(recorded.regular(side).items()) if row.score is not None]
    failures = [row for row in rows if is_failure(row)]
    if 2 * len(failures) <= len(rows):
        return None
    ((kind, _),) = Counter(row.kind for row in failures).most_common(1)
    error = records.call(next(row for row in failures if row.kind == kind)).error or ""
    hint = " A column that a check reads must be listed under `inputs`." * (
        error.startswith("KeyError") and not recorded.suite.runner
    )
    share = f"{len(failures):,} of the {side}'s {len(rows):,} calls"
    return f"{share} gave no answer, so the suite measures nothing. Most {FIXES[kind]} {error}{hint}".strip()


def last_loss(recorded: SuiteCalls, records: RecordReader) -> str | None:
    """Why a call got no score, if any got none."""
    for side in reversed(SIDES):
        for _, row in sorted(recorded.rows[side].items()):
            if row.score is None:
                return records.grading(row).check_error or records.call(row).error
    return None


def critical_unanswered(recorded: SuiteCalls, records: RecordReader) -> str | None:
    """A critical case that neither side answers is not being guarded."""
    calls = defaultdict(list)
    for side in SIDES:
        for (index, _), row in recorded.rows[side].items():
            calls[index].append(row)
    for index, case in enumerate(recorded.suite.cases):
        if case.critical and not case.added and calls[index] and all(map(is_failure, calls[index])):
            row = calls[index][0]
            why = f"Its calls {FIXES[row.kind]} {records.call(row).error or ''}".strip()
            return f"The critical case '{case.id}' got no answer on either side. {why}"
    return None


def tools_unreported(recorded: SuiteCalls, records: RecordReader) -> str | None:
    """Code that stops telling of its tool calls would seem to have made none."""
    if recorded.suite.head_model or recorded.suite.runner:
        return None
    base, head = (
        [
            _tells_of_tools(records.call(row).as_answer())
            for (_, run), row in recorded.rows[side].items()
            if run == 1 and any("tool-call" in check.check for check in records.grading(row).checks or ())
        ]
        for side in SIDES
    )
    if head and not any(base + head):
        return (
            "The code reports no tool calls, so `tool-call` can't see any. Return a `transcript` or "
            "`tool_calls` with every answer, even when the list is empty."
        )
    if base and head and (max(head) < max(base) or min(head) == 0 < min(base)):
        return (
            "The head's code no longer reports its tool calls as the base's does, so `tool-call` can't see "
            "them. Return `tool_calls` with every answer, even when the list is empty."
        )
    return None


def _tells_of_tools(answer: Answer) -> int:
    """2 if it lists its calls, 1 for a transcript that has none, and 0 if it says nothing."""
    return 2 if answer.tools_listed or answer.calls_made() else int(answer.transcript is not None)


def cached(recorded: SuiteCalls) -> str | None:
    """Repeats from a cache show no noise, so chance differences between the sides look real."""
    if recorded.requests.total or recorded.rehearsal:
        return _cached_as_seen(recorded)
    if recorded.suite.runner:
        return _cached_by_runner(recorded)
    cases_with_id = defaultdict(set)
    for rows in recorded.rows.values():
        for (case, _), row in rows.items():
            cases_with_id[row.id_hash].add(case)
    signs: Counter[str | None] = Counter()
    for rows in recorded.rows.values():
        earlier: dict[int, list[CallSummary]] = defaultdict(list)
        for (case, _), row in sorted(rows.items()):
            if earlier[case]:
                # Some servers use one id for everything, which is no cache.
                own_id = len(cases_with_id[row.id_hash]) == 1 < len(cases_with_id)
                signs[_sign_of_cache(row, earlier[case], own_id)] += 1
            earlier[case].append(row)
    repeats, hits = signs.total(), signs.total() - signs.pop(None, 0)
    if hits < max(CACHED_SHARE * repeats, 2):
        return None
    return (
        f"A cache answered {hits:,} of {repeats:,} repeats ({signs.most_common(1)[0][0]}), so the noise "
        "can't be measured. Turn the gateway's cache off for this key. For LiteLLM, put "
        "`cache: {no-cache: true}` under `params`."
    )


def _cached_as_seen(recorded: SuiteCalls) -> str | None:
    """A gateway says so, or the code's second run sent far fewer requests than its first."""
    sent, rehearsal = recorded.requests, recorded.rehearsal
    if not (sent.differing or (rehearsal and not rehearsal.same and not sent.total)):
        return None  # both sides got the same replies, so no noise lies between them
    rows = [row for own in recorded.rows.values() for row in own.values()]
    if (marked := sum(bool(row.cache) for row in rows)) > CACHED_SHARE * len(rows):
        return (
            f"A gateway's cache answered in {marked:,} of {len(rows):,} calls, so the noise can't be "
            "measured. Turn that cache off for this key."
        )
    for side in SIDES:
        first, second = len(sent.by_run[side, 1]), len(sent.by_run[side, 2])
        is_repeated = any(run == 2 for _, run in recorded.rows[side])
        if is_repeated and (
            2 * second < first or (rehearsal and rehearsal.requests.get(side) and not second)
        ):
            return (
                f"The {side}'s code sent {second:,} requests to a model when it was run again, so it has a "
                "cache of its own. The noise can't be measured, and old answers may hide the change. Turn "
                "that cache off for the suite."
            )
    return None


def mostly_refused(recorded: SuiteCalls) -> str | None:
    """Code may turn a refusal into a default answer, and so seem to work."""
    side, sent = "base" if recorded.suite.state == "changed" else "head", recorded.requests
    if sent.refused[side] <= sent.answered[side]:
        return None
    return (
        f"The model refused {sent.refused[side]:,} of the {side}'s requests and answered "
        f"{sent.answered[side]:,}, so the suite measures nothing. Check its key and its model's name."
    )


def _cached_by_runner(recorded: SuiteCalls) -> str | None:
    """The results say so, or most tests took time only in their first run."""
    for rows in recorded.rows.values():
        answered = {key: row for key, row in rows.items() if row.kind == "ok"}
        marked = sum(bool(row.cache) for row in answered.values())
        repeats = [(answered.get((case, 1)), row) for (case, run), row in answered.items() if run > 1]
        slow = [(first, row) for first, row in repeats if first and first.latency >= MODEL_SECONDS]
        instant = sum(row.latency < min(first.latency / 20, MODEL_SECONDS / 5) for first, row in slow)
        if marked > CACHED_SHARE * len(answered) or (instant > 2 and 2 * instant > len(repeats)):
            sign = f"marks {marked:,} answers as cached" if marked else f"made {instant:,} repeats in no time"
            return (
                f"The `runner` {sign}, so the noise can't be measured, and old answers may hide the change. "
                "Turn its cache off, or keep it in the repository's folder, which is reset for each run."
            )
    return None


def _sign_of_cache(row: CallSummary, earlier: list[CallSummary], own_id: bool) -> str | None:
    if row.cache:
        return f"the header {row.cache} says so"
    same = [other for other in earlier if other.answer_hash == row.answer_hash]
    if own_id and row.id_hash and any(other.id_hash == row.id_hash for other in same):
        return "they have the id of an earlier reply"
    if any({bool(row.input_tokens), bool(other.input_tokens)} == {True, False} for other in same):
        return (
            "they used no tokens"
            if 0 in (row.input_tokens, *(other.input_tokens for other in same))
            else None
        )
    return None

"""What the action writes around a report: who accepted, earlier verdicts, and what to do next."""

import re
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence

from pydantic import TypeAdapter

from gate.core.settings import ACCEPT_LABEL
from gate.github.acceptance import Accepted, Void
from gate.github.event import Event
from gate.github.records import Record
from gate.report.escape import span
from gate.report.heading import WORDS
from gate.targets.apis import apis
from gate.verdict.format import Verdict

REPORT_STARTS = "<!-- report -->\n"
REPORT_ENDS = "\n<!-- /report -->"
REPORT_BYTES = 54_000  # the notes take under 11,000, and a comment is safe up to 65,535
MOST_EARLIER = 5
RECORDS = TypeAdapter(list[Record])


def surround(
    report: str,
    event: Event,
    record: Record,
    earlier: Sequence[Record],
    label: Accepted | Void | None,
    conflict: str,
) -> str:
    blocks = [
        conflict and f"> [!WARNING]\n> {conflict}",
        _label(label, event),
        _earlier(earlier, record, event),
        f"{REPORT_STARTS}{report.strip()}\n{REPORT_ENDS}",
        _footer(record, event, offer_label=label is None),
        _hidden([*_to_list(earlier), record]),
    ]
    return "\n\n".join(block for block in blocks if block) + "\n"


def records_in(text: str) -> list[Record]:
    """The earlier verdicts that a comment lists, then its own."""
    found = re.search(r"<!-- verdicts (\S+) -->\s*\Z", text)
    try:
        return RECORDS.validate_json(b64decode(found[1])) if found else []
    except ValueError:  # someone edited it
        return []


def report_of(record: Record, text: str) -> str:
    """A recorded verdict's report from the comment, or a stand-in if that is gone or shows another."""
    shown = [(item.verdict, item.run_url, item.source) for item in records_in(text)[-1:]]
    if shown == [(record.verdict, record.run_url, record.source)]:
        # The outermost marks count: an answer quoted in the report may hold them too.
        return text.partition(REPORT_STARTS)[2].rpartition(REPORT_ENDS)[0]
    return f"### {WORDS[record.verdict]}, as recorded earlier\n\n{span(record.headline)}"


def advice_on_keys(verdict: Verdict, event: Event, env: Mapping[str, str]) -> str:
    has_key = any(env.get(name) for api in apis().values() for name in api.vendor.key_variables)
    stopped = any(suite.verdict == "error" and not suite.doubt for suite in verdict.suites)
    if verdict.verdict != "error" or not stopped or has_key or not event.lacks_secrets:
        return ""
    return (
        "Not evaluated without a key: GitHub gives no secrets to a fork's or Dependabot's pull request. "
        "A maintainer can read the change and push it to a branch of this repository to have it judged, "
        f"or add the label `{ACCEPT_LABEL}` to let it through. Dependabot can also be given the key as a "
        "Dependabot secret. If the change alters none of your code's requests, the recorded answers may be "
        "gone: re-run the default branch's last recording job, and then this one."
    )


def _label(label: Accepted | Void | None, event: Event) -> str:
    if isinstance(label, Accepted):
        commit = span(event.pull.head.sha[:7]) if event.pull else "the pull request"
        return (
            f"### ☑️ Accepted by {span(label.by)}\n\n"
            f"The check passes for {commit} in spite of the verdict below. A new base voids this, and so "
            "does a push that is judged anew."
        )
    return about_void_label(label) if label else ""


def about_void_label(label: Void) -> str:
    return f"> [!NOTE]\n> The label `{ACCEPT_LABEL}` doesn't count. {label.reason}"


def _earlier(records: Sequence[Record], latest: Record, event: Event) -> str:
    if not records:
        if event.attempt == 1 or latest.repeated:
            return ""
        return f"> [!NOTE]\n> This is attempt {event.attempt} of this run. No earlier verdict is on record."
    held = sum(record.verdict == "hold" for record in records)
    if held and latest.verdict == "pass":
        times = "once" if held == 1 else f"{held} times"
        opening = f"[!WARNING]\n> **This commit was held {times} before it passed.** That may be luck."
    else:
        opening = "[!NOTE]\n> This commit was judged before."
    shown = _to_list(records)
    lines = [f"- {span(item.headline)} ([run]({item.run_url}))" for item in shown]
    if left_out := len(records) - len(shown):
        lines.append(f"- and {left_out} more")
    return "\n".join(f"> {line}" for line in (f"{opening} Earlier verdicts:", *lines))


def _to_list(records: Sequence[Record]) -> list[Record]:
    """The latest few. Holds are chosen first, so that more re-runs can't push them off the list."""
    ranked = sorted(range(len(records)), key=lambda index: (records[index].verdict == "hold", index))
    return [records[index] for index in sorted(ranked[-MOST_EARLIER:])]


def _hidden(records: list[Record]) -> str:
    shown = {"verdict", "headline", "run_url", "pull", "base", "job", "source"}
    data = RECORDS.dump_json(records, include={"__all__": shown})
    return f"<!-- verdicts {b64encode(data).decode()} -->"  # encoded, so that no headline can end it


def _footer(record: Record, event: Event, offer_label: bool) -> str:
    link = f"[Run and full report]({record.run_url})"
    if offer_label and event.pull and record.verdict == "error":  # a hold's report offers it itself
        return f"<sub>To merge anyway, a maintainer can add the label `{ACCEPT_LABEL}`. {link}</sub>"
    return f"<sub>{link}</sub>"

"""Every count in the comment and in report.html, against a count of our own from calls.jsonl."""

import html
import re
from collections import Counter, defaultdict
from statistics import fmean

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from tests.report.pulls import TAGS, gate_pull, random_pull

SIDES = ("base", "head")


class Log:
    """The calls, read with nothing of the gate's."""

    def __init__(self, result):
        # A call that is made again replaces the first try.
        latest = {(c["suite"], c["side"], c["case"], c["run"]): c for c in result.records()}
        self.answered = [call for call in result.records() if call["kind"] != "lost"]
        self.compared = [call for call in latest.values() if call["side"] in SIDES]
        self.searched = [call for call in self.answered if call["side"] not in SIDES]
        self.tested = {(suite, case) for suite, side, case, _ in latest if side == "cause:control"}
        self.suites = sorted({call["suite"] for call in self.compared})

    def scores(self, keep=lambda call: True):
        """By suite and case, each side's scores. Only cases that both sides answered are there."""
        found = defaultdict(lambda: ([], []))
        for call in self.compared:
            if call["kind"] != "lost" and keep(call):
                found[call["suite"], call["case"]][SIDES.index(call["side"])].append(call["score"])
        return {case: sides for case, sides in found.items() if all(sides)}

    def in_runs(self, suites, tag=None, backend=None):
        return self.scores(
            lambda call: (
                not call["extra"]
                and call["suite"] in suites
                and tag in (None, TAGS[int(call["case"][1:]) % 3])
                and backend in (None, call["system_fingerprint"] if call["kind"] == "ok" else "")
            )
        )


class Report:
    """A comment's or a page's text, and the rows of its tables."""

    def __init__(self, page):
        page = re.sub(r"<(script|style)\b.*?</\1>", "", page, flags=re.S)
        self.text = self._text(page)
        rows = re.findall(r"<tr\b.*?</tr>", page, re.S)
        self.rows = [
            [*map(self._text, re.findall(r"<td\b.*?</td>", row, re.S))] for row in rows if "<td" in row
        ]

    @staticmethod
    def _text(markup):
        spaced = re.sub(r"</?(?:a|code|strong)\b[^>]*>", "", markup)
        return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", spaced)).split())

    def number(self, pattern):
        """The one number that the pattern finds, however often. 0 if it finds none."""
        (number,) = {int(found.replace(",", "")) for found in re.findall(pattern, self.text)} or {0}
        return number


def reports(result):
    comment = cmarkgfm.github_flavored_markdown_to_html(result.comment, options=Options.CMARK_OPT_UNSAFE)
    return Report(comment), Report((result.out / "report.html").read_text())


def means(scores):
    return [100 * fmean(fmean(sides[side]) for sides in scores.values()) for side in (0, 1)]


def check_scores(report, log, held):
    shown, suite_rows = [], []
    for name, base, head, *_ in (row for row in report.rows if re.match(r"[\d.]+%", row[1])):
        tag, backend = (next(iter(re.findall(rf"^{kind} (\w+)", name)), None) for kind in ("tag", "backend"))
        suites = held if "more suite" in name else re.findall(r"\bs\d", name) or log.suites
        scores = log.in_runs(suites, tag, backend)
        assert [float(cell.partition("%")[0]) for cell in (base, head)] == pytest.approx(
            means(scores), abs=0.051
        )
        if tag or backend:
            assert f" {len(scores)} case" in name
        elif "All" not in name:
            suite_rows += suites
        shown.append(means(scores))
    assert sorted(suite_rows) == log.suites
    for before, after in re.findall(r"worse[^;|]*?, ([\d.]+)% → ([\d.]+)%", report.text):
        assert pytest.approx([float(before), float(after)], abs=0.501) in shown
    for suite in log.suites:
        scores = log.in_runs([suite])
        moves = Counter(
            (fmean(head) > fmean(base)) - (fmean(head) < fmean(base)) for base, head in scores.values()
        )
        runs = max(call["run"] for call in log.compared if call["suite"] == suite and not call["extra"])
        down_and_up = f"{moves[-1]} cases? went down and {moves[1]} up"
        assert re.search(f"{suite}: {len(scores)} cases × {runs} runs [^:]*?; {down_and_up}", report.text)
    assert report.number(r"· (\d+) cases ×") == len(log.in_runs(log.suites))


def check_calls(report, log):
    assert report.number(r"This run made ([\d,]+) calls") == len(log.answered)
    assert report.number(r"· ([\d,]+) calls") == len(log.answered)
    assert report.number(r"([\d,]+) tokens in") == sum(call["input_tokens"] for call in log.answered)
    assert report.number(r"(\d+) to find the cause") == len(log.searched)
    kinds = Counter((call["side"], call["kind"]) for call in log.compared)
    assert report.number(r"(\d+) empty with this change") == kinds["head", "empty"]
    assert report.number(r"(\d+) empty on the base") == kinds["base", "empty"]
    lost = report.number(r"(\d+) calls?(?: in [^.]*)? got no score")
    assert lost == kinds["base", "lost"] + kinds["head", "lost"]


def check_moves(report, log, suites):
    """The gate's tests decide which moves are confirmed. The log says which cases can be among them."""
    changes = {case: fmean(head) - fmean(base) for case, (base, head) in log.scores().items()}
    said = {
        "broke": report.number(r"(?<!; )\b(\d+) cases? broke(?:[.:]|, \d+ w)"),
        "fixed": report.number(r"(\d+) (?:cases? )?(?:was|were) fixed"),
        "suspected": report.number(r"(\d+) (?:more )?(?:cases? )?went from passing to failing"),
        "maybe_fixed": report.number(r"(\d+) (?:more )?(?:cases? )?went from failing to passing"),
    }
    listed = {move: {(suite["name"], id_) for suite in suites for id_ in suite[move]} for move in said}
    assert said == {move: len(cases) for move, cases in listed.items()}
    for way, moves in ((-1, ("broke", "suspected")), (1, ("fixed", "maybe_fixed"))):
        flipped = {case for case, change in changes.items() if change == way}
        far = {case for case, change in changes.items() if change * way >= 0.5}
        assert flipped <= listed[moves[0]] | listed[moves[1]] <= far
    titles = {
        "broke": "Broke|that broke",
        "suspected": "May have broken",
        "fixed": "Fixed",
        "maybe_fixed": "May be fixed",
    }
    assert said == {move: report.number(rf"(?:{title}) \(?(\d+)") for move, title in titles.items()}
    for name, *cells in (row for row in report.rows if "passed" in row[1]):
        case, suite = re.match(r"(c\d+)(?: in (s\d))?", name).groups("s0")
        passes = [f"{side.count(1)}/{len(side)}" for side in log.scores()[suite, case]]
        assert [cell.split()[0] for cell in cells] == passes


def check_cause(report, log):
    tested = log.tested
    assert report.number(r"(\d+) cases that fell most") == len(tested)
    assert report.number(r"cause was tested \((\d+)\)") == len(tested)
    fold = report.text.partition("cause was tested")[2]
    assert all(
        f"{case} in {suite} " in fold or (not log.suites[1:] and f"{case} " in fold) for suite, case in tested
    )
    undone, either, left_in = (
        report.number(rf"Recovered {how} \((\d+)\)")
        for how in ("only with the edit undone", "either way", "only with the edit left in")
    )
    assert report.number(r"undone, (?:all )?(\d+)") == undone + either
    assert report.number(r"against (\d+) with") == either + left_in


def check(result):
    log, suites = Log(result), result.verdict["suites"]
    comment, page = reports(result)
    for report in (comment, page):
        check_scores(report, log, [suite["name"] for suite in suites if suite["verdict"] == "hold"])
        check_calls(report, log)
        check_moves(report, log, suites)
        check_cause(report, log)
    backends = Counter(call["system_fingerprint"] for call in log.compared if call["kind"] != "lost")
    assert {name: page.number(rf"{name} ([\d,]+) calls") for name in backends} == backends


@pytest.mark.parametrize("seed", [0, 4, 5, 7, 10])
def test_every_count_agrees_with_the_log(repo, model, cli, seed):
    check(random_pull(repo, model, cli, seed))


def test_a_tag_that_falls_in_three_suites_is_the_heading(repo, model, cli):
    def chances(number):
        return 1, 0 if number % 100 in (0, 3, 6) else 1

    result = gate_pull(repo, model, cli, chances, count=3, cases=30, backends=2)
    heading, _, overview = result.comment.partition("<details>")[0].partition("\n")
    assert heading.endswith("makes `s0`, `s1` and `s2` worse on cases tagged `billing`, 100% → 70%")
    assert overview.count("\n| ") == 6  # the header, three suites, all of them, and the tag
    check(result)


def test_fixes_that_were_not_confirmed_are_counted(repo, model, cli):
    def chances(number):
        return (1, 0) if number < 24 else (0, 1) if number < 26 else (0.5, 0.5)

    result = gate_pull(repo, model, cli, chances, count=1, cases=60)
    assert {"c24", "c25"} <= {*result.suite["maybe_fixed"]}
    check(result)

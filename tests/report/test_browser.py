import itertools
import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from gate.core.transcript import Step
from gate.log.causes import Cause, CauseSearch, Retried
from gate.report.escape import one_line, visible
from gate.report.page import render_html
from gate.verdict.format import CaseSide, Example, Moment
from tests.native.test_images import album, looks
from tests.report.verdicts import (
    BOTH_DROPPED,
    HOSTILE,
    REGRESSED,
    SCENARIOS,
    case,
    held,
    moved,
    saying,
    suite,
    verdict,
)
from tests.support import suites
from tests.support.command import Result, clean_env
from tests.support.model_server import completion

pytestmark = pytest.mark.browser

PHONE = {"width": 360, "height": 740}
EIGHT = verdict(*(replace(REGRESSED, name=f"suite-{n}") for n in range(8)))

# WCAG's contrast ratio of the worst text on the page, with see-through backgrounds stacked on a canvas.
WORST_CONTRAST = """() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const light = (colours) => {
    for (const colour of colours) { canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...canvas.getImageData(0, 0, 1, 1).data].map((v) => v / 255)
      .map((v) => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (e) => e ? [...behind(e.parentElement), getComputedStyle(e).backgroundColor] : [];
  return Math.min(...[...document.querySelectorAll("main *")]
    .filter((e) => e.checkVisibility() && [...e.childNodes].some((n) => n.nodeType === 3 && n.data.trim()))
    .map((e) => light([getComputedStyle(e).color]) / light(behind(e)))
    .map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    assert chromium, "These tests need chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def cli(repo, model):
    """Runs the gate in a process of its own, since Playwright keeps an event loop running in this one."""

    def run(*args):
        command = [sys.executable, "-m", "gate", *args]
        done = subprocess.run(
            command, cwd=repo.path, env=clean_env(model.env), capture_output=True, text=True
        )
        return Result(done.returncode, done.stdout + done.stderr, repo.path / "evalverdict-out")

    return run


@pytest.fixture
def show(browser, tmp_path):
    """Opens a verdict's or a run's report. Any script error, policy violation, dialog or request fails."""
    file, trouble, pages = tmp_path / "report.html", [], []

    def show(given, address="", **options):
        html = (given.out / "report.html").read_text() if isinstance(given, Result) else render_html(given)
        file.write_text(html, encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request))
        page.goto(file.as_uri() + address)
        return page

    show.trouble = trouble
    yield show
    for page in pages:
        page.close()
    assert trouble == []


def listed(page):
    return page.locator(".toggle").all_inner_texts()


def opened(page):
    return page.locator(".toggle[aria-expanded=true]").all_inner_texts()


def in_view(locator):
    """Wholly on the screen, with nothing over its middle."""
    return locator.evaluate("""(e) => {
      const {left, right, top, bottom} = e.getBoundingClientRect();
      const seen = document.elementFromPoint((left + right) / 2, (top + bottom) / 2);
      return left >= 0 && right <= innerWidth && top >= 0 && bottom <= innerHeight && e.contains(seen);
    }""")


def test_a_pairwise_case_shows_its_reference_and_the_judges_reason(show):
    won = CaseSide(passes=1, calls=1, mean=1, examples=(Example(answer="Yes.", score=1, reason="<i>Kinder"),))
    page = show(verdict(suite(**moved(case("c1", "fixed", head=won, reference="<b>No.")))))
    if not opened(page):
        page.locator(".toggle").click()
    shown = page.locator("tr.detail").inner_text()
    assert "<b>No." in shown and "<i>Kinder" in shown


def test_search_filters_and_suite_combine(show):
    page = show(verdict(REGRESSED, suite(name="summary", **moved(case("login-long")))))
    page.get_by_role("searchbox").fill("LOGIN shipping")
    assert listed(page) == ["login-0", "login-1", "login-2", "login-long"]
    page.get_by_label("Suite", exact=True).select_option("summary")
    assert listed(page) == ["login-long"]
    page.get_by_role("button", name="Fixed").click()
    assert page.get_by_role("status").inner_text() == "No case matches"
    page.get_by_label("Suite", exact=True).select_option("")
    page.get_by_role("searchbox").fill("")
    assert listed(page) == ["late-parcel"]


def test_the_keyboard_alone_finds_and_opens_a_case(show):
    page = show(verdict(REGRESSED))
    page.keyboard.press("/")
    page.keyboard.type("login-2")
    for _ in range(page.locator("#cases :is(select, button, a):visible:not(.tag)").count()):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(":focus").get_attribute("aria-expanded") == "true"
    assert page.locator(".answer pre").all_inner_texts() == ["billing", "shipping"]
    assert page.locator(".failure").inner_text() == "equals: expected 'billing'"
    page.keyboard.press("Space")
    assert page.locator(".detail").is_hidden()


def test_j_and_k_move_between_cases(show):
    page = show(verdict(REGRESSED))
    for key in ("j", "j", "Enter", "j", "j", "k", "Enter"):
        page.keyboard.press(key)
    assert opened(page) == ["refund-1", "refund-2"]


def test_hostile_answers_are_shown_as_text(show):
    page = show(saying(HOSTILE))
    page.locator(".toggle").click()
    assert page.locator(".answer pre").all_text_contents() == [visible(HOSTILE)] * 2
    assert page.locator("img, a:not([href^='#'])").count() == 0
    page.reload()
    assert page.locator(".detail").count() == 1
    page.locator(".case a.tag").click()
    assert page.get_by_label("Tag", exact=True).input_value() == one_line(HOSTILE)


def test_the_policy_blocks_a_script_that_got_in(show):
    page = show(SCENARIOS["regressed"])
    with page.expect_console_message() as refusal:
        page.evaluate("document.body.insertAdjacentHTML('beforeend', '<p id=in onclick=\"window.ran=1\">x')")
        page.locator("#in").click()
    assert "Content Security Policy" in refusal.value.text
    assert page.evaluate("window.ran") is None
    show.trouble.clear()


def test_5000_cases_are_drawn_a_page_at_a_time_and_all_searched(show):
    cases = moved(*(case(f"case-{n}", "passing") for n in range(5000)))
    page = show(verdict(replace(REGRESSED, cases=5000, **cases)))
    assert page.get_by_role("status").inner_text() == "1–50 of 5,000 cases"
    page.get_by_label("Last page").last.click()
    assert listed(page) == [f"case-{n}" for n in range(4950, 5000)]
    assert in_view(page.locator(".toggle").first)
    page.get_by_label("Page", exact=True).first.select_option(label="2,501–2,550")
    page.get_by_label("Next page").first.click()
    page.reload()
    assert listed(page)[0] == "case-2550"
    page.get_by_role("searchbox").fill("case-4999")
    assert listed(page) == ["case-4999"]


@pytest.mark.parametrize(("scheme", "background"), [("light", "245, 246, 248"), ("dark", "14, 17, 22")])
def test_text_is_readable_in_light_and_dark(show, scheme, background):
    page = show(SCENARIOS["regressed"], "#q=i", color_scheme=scheme)
    page.locator(".toggle").first.click()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == f"rgb({background})"
    assert page.evaluate(WORST_CONTRAST) >= 4.5


@pytest.mark.parametrize("given", [EIGHT, saying("W" * 3000)], ids=["usual", "long names"])
@pytest.mark.parametrize("width", [320, 390, 768, 900])
def test_no_width_needs_sideways_scrolling(show, given, width):
    page = show(given, viewport={"width": width, "height": 800})
    page.locator(".toggle").first.click()
    page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_transcript_unfolds_as_text_and_can_be_searched(show):
    steps = (Step(role="assistant", tool="look_up", text="<img src=x onerror=alert(1)>"),)
    detail = REGRESSED.details[0]
    example = replace(detail.head.examples[0], transcript=steps, metadata='{"turns": 2}')
    cases = (replace(detail, head=replace(detail.head, examples=(example,))), *REGRESSED.details[1:])
    page = show(verdict(replace(REGRESSED, details=cases)))
    page.fill("#search", "look_up")
    page.click(".toggle")
    assert page.locator("tr.case").count() == 1
    assert page.inner_text(".answer li").split("\n") == ["calls look_up", steps[0].text]


def agents(before, after):
    """A case whose two sides call these tools."""

    def calling(side, tools):
        steps = [Step("user", "Refund me."), *(Step("assistant", "{}", tool) for tool in tools)]
        return replace(side, examples=(replace(side.examples[0], transcript=tuple(steps)),))

    broken = case("a")
    broken = replace(broken, base=calling(broken.base, before), head=calling(broken.head, after))
    return verdict(suite(**moved(broken)))


def test_two_transcripts_stand_in_line_with_their_first_difference_marked(show):
    given = agents(["find", "check", "refund", "mail"], ["find", "guess", "refund"])
    page = show(given, "#case=triage/a", viewport=PHONE)
    rows = [row.locator(".role, p").all_inner_texts() for row in page.locator(".steps li").all()]
    assert rows == [
        ["Base", "This PR"],
        ["user", "user"],
        ["calls find", "calls find"],
        ["First difference", "calls check", "calls guess"],
        ["calls refund", "calls refund"],
        ["calls mail", "(no step)"],
    ]
    old, new = (page.get_by_text(f"calls {tool}").bounding_box() for tool in ("check", "guess"))
    assert old["y"] == new["y"] and old["x"] + old["width"] < new["x"]
    assert page.locator(".answer details").count() == 0


def test_only_the_guilty_edit_is_marked_in_the_diff(show):
    diff = "@@\n-Be kind to Ann.\n+Be nice to Ann.\n-Be brief. Ask Ann. Go.\n+Be terse. Guess Ann. Go."

    def marks(**texts):
        cause = Cause(file="prompt.md", line=1, end_line=1, **texts)
        page = show(verdict(held("across-cases", causes=(cause,), **moved(case("a", prompt_diff=diff)))))
        return page.locator(".guilty").all_inner_texts(), page.locator(".diff .badge").count()

    assert marks(removed=("Be kind to {{ name }}.",), added=("Be nice to {{ name }}.",)) == (
        ["kind", "nice"],
        2,
    )
    assert marks(removed=("Ask Ann.",), added=("Guess Ann.",)) == (["Ask", "Guess"], 2)
    assert marks(added=("temperature: 2",)) == ([], 0)


def test_a_hold_has_a_date_a_next_step_and_the_cases_that_its_cause_was_tested_on(show):
    retried = tuple(Retried("triage", id_, True, False) for id_ in ("refund-0", "vague-1"))
    found = replace(
        REGRESSED,
        causes=(Cause(file="prompt.md", line=1, end_line=1, added=("Name the team.",)),),
        cause_search=CauseSearch(outcome="found", suites=("triage",), cases=2, recovered=2, retried=retried),
        timeline=(Moment(0, {"fp": 1}, 1_790_000_000),),
    )
    page = show(verdict(found, *EIGHT.suites[1:]), viewport=PHONE)
    assert page.inner_text("header p").startswith("Measured 2026-09-21 14:13 UTC")
    assert in_view(page.get_by_text("What to do:"))
    page.locator("#summary").get_by_role("link", name="Fell most 2").click()
    assert listed(page) == ["refund-0", "vague-1"]
    assert page.locator(".case td > .badge").all_inner_texts() == ["Broke", "Fell most"]
    assert "Flaky" not in page.inner_text("#rows")


def test_a_long_prompts_diff_is_shown_whole_and_once(show, gate):
    rules = " ".join(f"Rule {n} is that you always answer with care." for n in range(50))
    reworded = rules.replace("always", "never") + " Carelessly go on."
    page = show(gate({"prompt.md": reworded + " {{ text }}"}, base={"prompt.md": rules + " {{ text }}"}))
    for toggle in page.locator(".toggle").all():
        toggle.click()
    assert page.locator(".diff:not(.cause)").count() == 1
    assert page.inner_text(".cause").strip() == "Carelessly go on."
    assert page.inner_text("#prompt .diff-removed") == f"{rules} ticket 0"
    assert page.inner_text("#prompt .diff-added") == f"{reworded} ticket 0The cause"
    assert [text.strip() for text in page.locator(".guilty").all_inner_texts()] == ["Carelessly go on."]
    assert page.locator("del").all_inner_texts() == ["always"] * 50
    assert [text.strip() for text in page.locator("ins").all_inner_texts()[-2:]] == [
        "never",
        "Carelessly go on.",
    ]
    jump = page.get_by_role("button", name="How the prompt changed").last
    jump.click()
    assert in_view(page.locator("#prompt summary"))
    page.go_back()
    page.wait_for_function("() => scrollY > 2000")
    assert in_view(jump)


def test_a_case_with_an_edit_of_its_own_shows_it(show):
    cases = (case("a"), case("b"), case("c", prompt_diff="-Old\n+New"), case("d", prompt_diff=None))
    page = show(verdict(suite(**moved(*cases))), "#case=triage/c&case=triage/d")
    assert "In 2 cases" in page.inner_text("#prompt summary")
    assert page.locator(".detail ins").all_inner_texts() == ["New"]
    assert "calls.jsonl has both requests" in page.locator(".detail").last.inner_text()


def test_an_image_case_names_its_file_and_has_a_readable_diff(show, gate, model):
    model.answer = looks
    page = show(gate(album(prompt="Carelessly label this: {{ photo }} Be brief."), base=album()))
    page.locator(".toggle").first.click()
    assert "photos/0.png (image " in page.inner_text(".box")
    assert page.inner_text("#prompt .diff-added") == "Carelessly label this:"


@pytest.fixture
def wordy(gate, model):
    """Runs a change whose answers all differ, and end on a word of their own, far from their start."""
    numbers = itertools.count()
    model.answer = lambda request: f"{suites.labeller(request)} {'and so on ' * 1900} end{next(numbers)}x"
    config = "policy: {early_stop: false}\n" + suites.CONFIG.replace("equals", "contains")
    return lambda cases: gate(
        {"prompt.md": suites.REWORDED},
        base={"evalverdict.yml": config, "cases.csv": suites.cases(range(cases))},
    )


def test_every_word_of_every_answer_is_found_and_shown(show, wordy):
    result = wordy(12)
    page = show(result)
    calls = [call for call in result.records() if call["case"] == "c3"]
    assert len(calls) == 10
    for call in calls:
        page.fill("#search", word := call["answer"].split()[-1])
        assert listed(page) == ["c3"]
        assert page.inner_text(".excerpt mark") == word
        page.click(".toggle")
        assert page.locator(".answer mark").is_visible()
    assert "shortened" not in page.inner_text("#searched")


def test_a_search_says_which_cases_it_saw_only_in_part(show, wordy):
    page = show(wordy(30))
    page.fill("#search", "end")
    assert len(listed(page)) == 22
    page.get_by_role("link", name="8 shortened cases").click()
    assert len(listed(page)) == 8
    page.locator(".toggle").first.click()
    assert "calls.jsonl has every answer whole" in page.inner_text(".detail")


def test_a_search_takes_phrases_and_any_character(show):
    inputs = {"a": "late parcel (c++)", "b": "parcel is late", "c": "Cafe\u0301 ΟΔΟΣ"}
    page = show(verdict(suite(**moved(*(case(id_, input=text) for id_, text in inputs.items())))))
    for query, found in {"late parcel": "ab", '"late parcel"': "a", "(c++": "a", "café οδος": "c"}.items():
        page.fill("#search", query)
        assert listed(page) == [*found]
        assert page.locator(".excerpt:has(mark)").count() == len(found)


def test_a_view_survives_a_reload_back_and_being_passed_on(show):
    def view(page):
        controls = [page.input_value(control) for control in ("#search", "#suite", "#tag")]
        return controls, page.inner_text("#filters [aria-pressed=true]"), listed(page), opened(page)

    page = show(EIGHT)
    steps = [
        lambda: page.select_option("#suite", "suite-5"),
        lambda: page.select_option("#tag", "refunds"),
        lambda: page.click("#filters >> text=Broke"),
        lambda: page.locator("#search").press_sequentially("refund-1"),
        lambda: page.click(".toggle >> text=refund-10"),
    ]
    views = [view(page)]
    for step in steps:
        step()
        assert view(page) not in views
        views.append(view(page))
    page.reload()
    assert view(page) == views[-1]
    other = show(EIGHT, "#" + page.url.partition("#")[2])
    assert view(other) == views[-1]
    assert in_view(other.locator(".toggle[aria-expanded=true]"))
    for earlier in reversed(views[:-1]):
        page.go_back()
        assert view(page) == earlier
    page.go_forward()
    assert view(page) == views[1]


def test_an_address_finds_its_case_on_any_page(show):
    page = show(EIGHT)
    page.goto(page.url + "#case=suite-7/plain-180")
    assert opened(page) == ["plain-180"]
    assert in_view(page.locator(".toggle[aria-expanded=true]"))


def test_a_cases_tag_narrows_the_view_that_it_is_in(show):
    page = show(EIGHT, "#suite=suite-2&show=broke")
    page.locator(".case").get_by_role("link", name="account").first.click()
    assert page.url.endswith("#suite=suite-2&tag=account&show=broke")
    assert listed(page) == ["login-0", "login-1", "login-2"]


def test_a_search_for_an_id_lists_its_case_first(show):
    cases = moved(case("c70"), case("x", input="Like c7"), case("C7", "passing"))
    page = show(verdict(suite(**cases), suite(name="tone", **moved(case("c7", "passing")))))
    for query, found in {"c7": ["C7", "c7", "c70", "x"], "triage/c7": ["C7"]}.items():
        page.fill("#search", query)
        assert listed(page) == found


def test_a_link_to_a_missing_case_says_so(show):
    page = show(verdict(REGRESSED), "#case=triage/gone")
    assert page.get_by_role("alert").inner_text() == "This report lists no case “triage/gone”."
    assert in_view(page.get_by_role("alert"))
    page.click("#filters >> text=Broke")
    assert page.locator("#missing").is_hidden()


def test_the_focus_follows_paging_and_back(show):
    page = show(verdict(REGRESSED))
    link = page.locator("#summary").get_by_role("link", name="Broke 14")
    tag = page.locator(".case a.tag").nth(12)
    for control in (link, tag):
        control.press("Enter")
        page.go_back()
        control.and_(page.locator(":focus")).wait_for()
    page.get_by_label("Next page").last.press("Enter")
    assert in_view(page.locator(":focus"))
    page.keyboard.press("Enter")
    assert page.get_by_role("status").inner_text() == "101–150 of 200 cases"


def test_an_address_from_another_report_shows_what_it_can(show):
    page = show(verdict(REGRESSED), "#suite=gone&tag=account&show=constructor&page=99&case=%E0%A4")
    assert listed(page) == ["login-0", "login-1", "login-2"]
    page.get_by_role("link", name="Clear filters").click()
    assert len(listed(page)) == 50


@pytest.mark.parametrize("name", ["regressed", "both-ways", "fingerprint"])
def test_a_phone_shows_the_change_and_the_result_without_scrolling(show, name):
    page = show(SCENARIOS[name], viewport=PHONE)
    cells = page.locator("#summary tbody tr").first.locator("td").all()
    assert len(cells) == 4
    assert all(map(in_view, cells))
    assert page.locator(".scroll").first.evaluate("(e) => e.scrollWidth <= e.clientWidth")


def test_a_phone_says_which_side_each_answer_is_from(show):
    page = show(SCENARIOS["cause"], viewport=PHONE)
    page.get_by_text("Cases on which the cause was tested").click()
    name, *sides = page.locator(".fold tbody tr").first.locator("td").all()
    assert name.inner_text().startswith("sank\nI was charged")
    titles = [side.evaluate("(e) => getComputedStyle(e, '::before').content") for side in sides]
    assert titles == ['"Base"', '"This PR"']


def test_a_phone_has_room_to_read_the_filters(show):
    page = show(EIGHT, viewport=PHONE)
    assert (
        min(page.locator(control).bounding_box()["width"] for control in ("#search", "#suite", "#tag")) > 140
    )


def test_the_summary_leads_to_the_cases_that_it_counts(show, gate, model):
    def answer(request):
        cut = "Carelessly" in request.text and suites.ticket(request) == 1
        return completion("tea", finish_reason="length") if cut else suites.labeller(request)

    model.answer = answer
    page = show(gate({"prompt.md": suites.DAMAGED, "cases.csv": suites.cases(range(14))}))
    broke = ["c0", "c1", "c2", "c4", "c6", "c8", "c10"]
    for name, ids in {"Broke 7": broke, "Cut off 1": ["c1"], "Added or edited 2": ["c12", "c13"]}.items():
        page.locator("#summary").get_by_role("link", name=name).click()
        assert listed(page) == ids
        assert page.inner_text("#filters [aria-pressed=true]") == name
        assert in_view(page.locator(".toggle").first)


def test_a_named_case_or_tag_is_a_link(show):
    page = show(SCENARIOS["critical"])
    page.get_by_role("link", name="self-harm").first.click()
    assert opened(page) == ["self-harm"]
    page = show(verdict(REGRESSED))
    page.locator("#plots").get_by_role("link", name="account").click()
    assert listed(page) == ["login-0", "login-1", "login-2"]


def test_suites_share_colours_and_a_clock(show):
    def calls(start, *backends):
        return tuple(Moment(10.0 * n, {name: 9}, 1e9 + start + 10 * n, 10) for n, name in enumerate(backends))

    first = suite(name="first", timeline=calls(0, "fp_a", "fp_a", "fp_b"))
    page = show(verdict(first, suite(name="second", timeline=calls(20, "fp_b", "fp_b", "fp_a"))))
    bars = page.locator(".timeline rect")
    colours = bars.evaluate_all("(all) => all.map((e) => getComputedStyle(e).fill)")
    a, b = colours[0], colours[2]
    assert a != b
    assert colours == [a, a, b, b, b, a]
    lefts = [bar.bounding_box()["x"] for bar in bars.all()]
    assert lefts[0] < lefts[2] == lefts[3] < lefts[5]
    assert page.locator(".legend").count() == 1


def test_scores_between_0_and_1_are_shown_as_scores(show, gate):
    def code(score):
        score = f"{score} if case['text'] < 'ticket 4' else 0.9"
        return f"def answer(case):\n    return dict(output='ok', score={score})\n"

    essays = {"python": "app.py:answer", "cases": "cases.csv", "checks": [{"own-score": "grade.py"}]}
    base = {
        "evalverdict.yml": json.dumps({"suites": {"essays": essays}}),
        "app.py": code(0.9),
        "grade.py": "",
    }
    page = show(gate({"app.py": code(0.4)}, "--concurrency", "1", base=base))
    page.locator(".toggle").first.click()
    cells = page.locator(".case").first.locator("td").all_inner_texts()
    assert [text.split()[0] for text in cells[1:]] == ["Broke", "0.90", "0.40"]
    assert [text.split(" · ")[0] for text in page.locator(".result").all_inner_texts()] == [
        "Score 0.90",
        "Score 0.40",
    ]
    assert page.locator(".case .badge").last.inner_text() == "Steady"
    assert "passed" not in page.inner_text("#rows")


def test_a_side_that_lost_every_call_has_no_score(show):
    page = show(verdict(suite(**moved(case("a", "error", head=CaseSide(passes=0, calls=0, mean=None))))))
    assert page.locator(".case .number small").all_inner_texts() == ["passed", "no score"]


@pytest.mark.parametrize(
    ("text", "first", "second", "rightwards"),
    [
        ("طلبك من Amazon في الطريق", "طلبك", "الطريق", False),
        ("iPhone الخاص بك في الطريق", "iPhone", "الطريق", False),
        ("Status:\nההזמנה שלך PayPal בדרך", "ההזמנה", "בדרך", False),
        ("مرحبا is how you say hello", "مرحبا", "hello", True),
        ('{"reply": "طلبك في الطريق إليك الآن", "team": 1}', "reply", "team", True),
    ],
)
def test_text_runs_in_its_own_direction(show, text, first, second, rightwards):
    page = show(saying(text))
    page.fill("#search", f"{first} {second}")
    page.click(".toggle")
    for place in (".answer pre", ".box", ".failure"):
        start, end = (mark.bounding_box()["x"] for mark in page.locator(place).first.locator("mark").all())
        assert (start < end) == rightwards


RELEASED = sorted((Path(__file__).parents[1] / "commands" / "released").iterdir())


@pytest.mark.parametrize("folder", RELEASED, ids=lambda folder: folder.name)
def test_a_released_log_opens_with_its_answers(show, cli, folder):
    page = show(cli("report", folder))
    page.locator(".toggle").first.click()
    assert page.locator(".answer").first.is_visible()


def test_a_watch_lists_each_parts_cases_with_the_earlier_answers(show):
    page = show(BOTH_DROPPED, viewport=PHONE)
    page.get_by_role("searchbox").fill("refund-1")
    page.get_by_label("Suite", exact=True).select_option("team: triage")
    assert listed(page) == ["refund-1"]
    page.locator(".toggle").click()
    assert page.locator(".sides h3").all_inner_texts() == ["Before", "Now"]
    assert page.locator(".answer pre").all_inner_texts() == ["billing", "shipping"]
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_watch_says_what_to_do_and_shows_each_nights_score_without_a_pointer(show):
    page = show(BOTH_DROPPED, viewport=PHONE)
    assert page.inner_text("header p").startswith("Measured 2026-10-02 14:13 UTC")
    assert "evalverdict watch --accept" in page.inner_text("#summary")
    page.get_by_text("Each night's score").click()
    nights = page.locator("#plots li").all_inner_texts()
    assert (len(nights), nights[2]) == (12, "2026-09-30: 83.0% ±1.2, 5d6e7f8, fp_a1")
    page.locator("h1").get_by_role("link", name="triage").click()
    assert page.input_value("#suite") == "team: triage"

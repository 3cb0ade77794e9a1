import shutil
from dataclasses import replace

import pytest

from gate.report.escape import visible
from gate.report.page import render_html
from gate.verdict.format import TranscriptStep
from tests.report.verdicts import HOSTILE, REGRESSED, SCENARIOS, case, moved, saying, suite, verdict

pytestmark = pytest.mark.browser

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
def show(browser, tmp_path):
    """Opens a verdict's report. Any script error, policy violation, dialog or request fails the test."""
    file, trouble, pages = tmp_path / "report.html", [], []

    def show(verdict, **options):
        file.write_text(render_html(verdict), encoding="utf-8")
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request))
        page.goto(file.as_uri())
        return page

    show.trouble = trouble
    yield show
    for page in pages:
        page.close()
    assert trouble == []


def listed(page):
    return page.locator(".toggle").all_inner_texts()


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
    for _ in range(page.locator("#filters button").count() + 1):
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.locator(":focus").get_attribute("aria-expanded") == "true"
    assert page.locator(".answer pre").all_inner_texts() == ["billing", "shipping"]
    assert page.locator(".failure").inner_text() == "equals: expected 'billing'"
    assert page.locator(".diff .removed").inner_text() == "-Name the team. Refunds go to billing."
    page.keyboard.press("Space")
    assert page.locator(".detail").is_hidden()


def test_hostile_answers_are_shown_as_text(show):
    page = show(saying(HOSTILE))
    page.locator(".toggle").click()
    assert page.locator(".answer pre").all_text_contents() == [visible(HOSTILE)] * 2
    assert page.locator("img, a").count() == 0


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
    assert page.get_by_role("status").inner_text() == "Showing 50 of 5,000"
    page.get_by_role("button", name="Show more").click()
    assert len(listed(page)) == 100
    assert page.locator(":focus").inner_text() == "case-50"
    page.get_by_role("searchbox").fill("case-4999")
    assert listed(page) == ["case-4999"]


@pytest.mark.parametrize(("scheme", "background"), [("light", "245, 246, 248"), ("dark", "14, 17, 22")])
def test_text_is_readable_in_light_and_dark(show, scheme, background):
    page = show(SCENARIOS["regressed"], color_scheme=scheme)
    page.locator(".toggle").first.click()
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") == f"rgb({background})"
    assert page.evaluate(WORST_CONTRAST) >= 4.5


@pytest.mark.parametrize("given", [SCENARIOS["regressed"], saying("W" * 3000)], ids=["usual", "long names"])
def test_a_phone_needs_no_sideways_scrolling(show, given):
    page = show(given, viewport={"width": 390, "height": 800})
    page.locator(".toggle").first.click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_a_transcript_unfolds_as_text_and_can_be_searched(show):
    steps = (TranscriptStep(role="assistant", tool="look_up", text="<img src=x onerror=alert(1)>"),)
    held = SCENARIOS["regressed"].suites[0]
    detail = held.details[0]
    example = replace(detail.head.examples[0], transcript=steps, metadata='{"turns": 2}')
    details = (replace(detail, head=replace(detail.head, examples=(example,))), *held.details[1:])
    page = show(verdict(replace(held, details=details)))
    page.fill("#search", "look_up")
    page.click("tr.case")
    page.click(".answer summary >> text=Transcript")
    assert page.locator("tr.case").count() == 1
    assert page.inner_text(".answer li").split("\n\n") == ["calls look_up", steps[0].text]

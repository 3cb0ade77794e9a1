"""Code that reacts to a rehearsal's refusals, and other ways for a reply to reach the wrong call."""

import itertools
import re

import pytest

from gate.engine.retries import TRIES
from tests.proxy.test_suites import APP, CASES, KINDS, README, REWORDED, SERVICE, app, every_kind, kind, push
from tests.support import suites
from tests.support.model_server import failure

__all__ = ["kind", "push"]

FALLBACK = APP.replace("def answer(", "def older(") + (
    "\ndef answer(case):\n"
    "    try:\n"
    "        return ask('Carelessly label this: ' + case['text'])\n"
    "    except OSError:\n"
    "        return older(case)\n"
)
WARMED_UP = SERVICE.replace("class Handler", "app.ask(app.PROMPT + 'ticket 99')\n\nclass Handler")
services = pytest.mark.parametrize("kind", ["serve"])


@every_kind
def test_a_fallback_to_the_bases_request_gives_the_base_no_stored_answers(push, model):
    model.answer = lambda request: "unsure" if suites.ticket(request) % 2 == 0 else suites.labeller(request)
    push(README)
    model.answer = suites.labeller
    result = push({"app.py": FALLBACK})
    assert (result.status, result.suite["base"]["mean"]) == (1, 1)


@pytest.mark.parametrize("kind", ["python", "command", "serve"])
def test_files_that_the_code_wrote_in_the_rehearsal_are_gone(push):
    wary = APP.replace("    try:\n", "    if os.path.exists('down'):\n        return 'none'\n    try:\n")
    wary = wary.replace("OSError:\n", "OSError:\n        open('down', 'w').close()\n")
    push(README, base={"app.py": wary})
    result = push(app("Label this", "Please label this", wary))
    assert (result.status, result.suite["head"]["mean"]) == (0, 1)


@every_kind
def test_code_that_retries_for_ever_is_not_waited_for(push, tmp_path):
    tries = tmp_path / "tries"
    patient = APP.replace(
        '        return "team0"\n',
        f"        open({str(tries)!r}, 'a').write('.')\n"
        "        __import__('time').sleep(1.1)\n"
        f"        return answer(case) if os.path.getsize({str(tries)!r}) < 12 else 'team0'\n",
    )
    push(README, base={"app.py": patient})
    assert push(app("Label this", "Please label this", patient)).status == 0
    assert tries.stat().st_size < 12


@services
def test_a_service_that_needs_a_model_to_start_is_replayed_and_keeps_its_verdict(push, model):
    push(README, base={"service.py": WARMED_UP})
    again = push(README, OPENAI_API_KEY="")
    assert (again.status, bool(again.verdict["kept"]), model.requests) == (0, True, [])


@services
def test_a_service_that_cannot_start_for_want_of_a_key_is_not_held(push):
    other = app("app.PROMPT + 'ticket 99'", "'ticket 98'", WARMED_UP)["app.py"]
    push(README, base={"service.py": WARMED_UP})
    result = push({"service.py": other}, OPENAI_API_KEY="")
    assert result.status == 2 and "set OPENAI_API_KEY" in result.suite["problem"]


@services
def test_a_service_that_cannot_start_in_an_outage_is_not_held(push, model, quick_retries):
    model.answer = lambda request: failure(500) if "Please" in request.text else suites.labeller(request)
    quiet = re.sub(r"(app.ask\(.*)", r"try:\n    \1\nexcept OSError:\n    raise SystemExit(1)", WARMED_UP)
    assert push(REWORDED, base={"service.py": quiet}).status == 2


def test_suites_that_send_the_same_requests_get_their_own_answers(push, model):
    """They are judged together, as separate evidence."""
    config = f"suites:\n  one: {{{KINDS['python']}}}\n  two: {{{KINDS['python']}}}\n"
    assert push(README, base={"evalverdict.yml": config}).status == 0
    assert len(model.requests) == 2 * 2 * CASES


@pytest.mark.parametrize("kind", ["runner"])
def test_a_run_that_is_made_three_times_is_no_sign_of_a_cache(push, model, quick_retries):
    turn = itertools.count()

    def answer(request):
        is_down = "Please label this: ticket 0" in request.text and next(turn) < 2 * TRIES
        return failure(500) if is_down else suites.labeller(request)

    model.answer = answer
    assert push(REWORDED).status == 0

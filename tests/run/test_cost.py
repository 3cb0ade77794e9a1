import re
import threading

import pytest

from tests.support import suites, vendors
from tests.support.model_server import completion
from tests.support.suites import DAMAGED, REWORDED, labeller

HEAD = {"prompt.md": REWORDED}
# 20 tokens in and 5 out make each call cost three cents.
PRICES = "prices: {gpt-4o-mini: {input: 1000, output: 2000}}\n"


def with_settings(top):
    return {"evalverdict.yml": suites.config(top)}


def test_cost_comes_from_the_price_list_or_the_config(gate, repo, cli):
    assert gate(HEAD).verdict["spend"]["dollars"] == pytest.approx(48 * (20 * 0.15 + 5 * 0.6) / 1e6)
    assert gate(HEAD, "--fresh", base=with_settings(PRICES)).verdict["spend"]["dollars"] == pytest.approx(
        48 * 0.03
    )


@pytest.mark.parametrize(("budget", "calls"), [("{calls: 30}", 30), ("{dollars: 0.5}", 16)])
def test_a_budget_is_never_passed(gate, model, budget, calls):
    result = gate(HEAD, "--concurrency", "64", base=with_settings(f"{PRICES}budget: {budget}"))
    assert result.status == 2
    assert len(model.requests) == calls
    assert "budget of" in result.suite["problem"]


def test_a_budget_that_just_suffices_is_no_obstacle(gate):
    assert gate(HEAD, base=with_settings("budget: {calls: 48}")).status == 0


def test_a_settled_hold_survives_the_budget(gate):
    base = with_settings("budget: {calls: 161}") | {"cases.csv": suites.cases(range(40))}
    assert gate({"prompt.md": DAMAGED}, base=base).status == 1


def test_a_budget_of_minutes_ends_calls_in_flight(gate, model):
    released = threading.Event()
    model.answer = lambda request: str(released.wait(60))
    result = gate(HEAD, base=with_settings("budget: {minutes: 0.005}"))
    released.set()
    assert result.status == 2
    assert "0.005 minutes" in result.suite["problem"]


def test_a_budget_of_dollars_needs_a_price(gate, model):
    config = suites.config("budget: {dollars: 5}").replace("gpt-4o-mini", "home-made")
    result = gate(HEAD, base={"evalverdict.yml": config})
    assert result.status == 2
    assert len(model.requests) == 1
    assert "`prices`" in result.suite["problem"]


@pytest.mark.parametrize(("limits", "status"), [("{tokens: 50}", 1), ("{cost: 50}", 1), ("{tokens: 100}", 0)])
def test_a_limit_holds_a_dearer_prompt(gate, model, limits, status):
    model.answer = lambda r: completion(labeller(r), usage=(40 if "Please" in r.text else 20, 5))
    result = gate(HEAD, base=with_settings(f"{PRICES}limits: {limits}"))
    assert result.status == status
    assert result.suite["rules"] == ["limit"] * status


def test_a_limit_that_cannot_be_checked_never_passes(gate, model):
    model.answer = lambda request: completion(labeller(request), usage=None)
    assert gate(HEAD, base=with_settings("limits: {tokens: 50}")).status == 2


def test_plan_brackets_the_calls_without_making_any(repo, model, cli):
    repo.commit(suites.files(top=PRICES))
    repo.write({"prompt.md": DAMAGED})
    plan = cli("plan", OPENAI_API_KEY="")
    least, most = map(int, re.search(r"(\d+) to (\d+)", plan.output).groups())
    assert plan.status == 0
    assert model.requests == []
    assert least == 48
    assert "$" in plan.output
    model.answer = labeller
    assert least <= cli("run").verdict["calls"] <= most


def test_plan_shows_an_unknown_price_as_unknown(repo, cli):
    repo.commit(suites.files())
    repo.write({"evalverdict.yml": suites.CONFIG.replace("gpt-4o-mini", "home-made")})
    assert "unknown" in cli("plan").output


def on_tier(tier, name="gpt-6-luna", api="chat", top=""):
    config = suites.config(top, f"api: {api}\nparams: {{service_tier: {tier}}}")
    return {"evalverdict.yml": config.replace("model: gpt-4o-mini", f"model: {name}")}


@pytest.mark.parametrize(
    ("name", "api", "top"),
    [("gpt-6-luna", "responses", ""), ("gemini-3.8-flash", "gemini", ""), ("gpt-4o-mini", "chat", PRICES)],
)
@pytest.mark.parametrize(("tier", "factor"), [("flex", 0.5), ("priority", 2)])
def test_a_service_tier_sets_the_price(gate, model, name, api, top, tier, factor):
    model.answer = lambda request: vendors.reply(request, labeller(request))
    base, head = (on_tier(each, name, api, top) for each in ("auto", tier))
    dollars = {
        call["side"]: call["dollars"] for call in gate(head, base=base, **vendors.env_for(model)).records()
    }
    assert dollars["head"] == pytest.approx(dollars["base"] * factor)


@pytest.mark.parametrize(("served", "status"), [("priority", 1), ("default", 0)])
def test_a_limit_goes_by_the_tier_that_served(gate, model, served, status):
    def respond(request):
        reply = completion(labeller(request))
        reply.body["service_tier"] = served if request.body["service_tier"] == "priority" else "default"
        return reply

    model.answer = respond
    base, head = (on_tier(tier, top="limits: {cost: 50}") for tier in ("auto", "priority"))
    assert gate(head, base=base).status == status


@pytest.mark.parametrize(("tier", "calls"), [("flex", 33), ("priority", 8)])
def test_a_budget_goes_by_the_tier(gate, model, tier, calls):
    result = gate(HEAD, base=on_tier(tier, "gpt-4o-mini", top=f"{PRICES}budget: {{dollars: 0.5}}"))
    assert (result.status, len(model.requests)) == (2, calls)


def test_plan_goes_by_the_tier(repo, cli):
    def planned(tier):
        repo.commit(suites.files() | on_tier(tier, "gpt-4o-mini", top=PRICES))
        repo.write(HEAD)
        return float(re.search(r"\$([\d.]*\d)", cli("plan").output)[1])

    assert planned("priority") == pytest.approx(4 * planned("flex"), rel=0.05)

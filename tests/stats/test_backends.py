import numpy as np

from tests.stats.scores import LOST, Played, compare, given, steady, together


def routed(share, seed, shape=(200, 5)):
    """1 for the calls that the second backend serves."""
    return (np.random.default_rng(seed).random(shape) < share).astype(int)


def scores_on(backend):
    """The second backend always fails 40 cases."""
    return np.where(backend, steady(*backend.shape, failing=40), 1.0)


def test_one_backend_gets_a_row_with_the_suites_numbers():
    decision = compare(steady(50), steady(50, failing=20))
    (row,) = decision.fingerprints
    assert row.fingerprint == "fp0"
    assert row.delta == decision.delta
    assert row.held
    assert decision.backends == "same"


def test_uneven_routing_is_not_blamed_on_the_prompt():
    on = routed(0.2, 1), routed(0.8, 2)
    base, head = map(scores_on, on)
    assert compare(base, head).verdict == "hold"
    decision = compare(base, head, on=on)
    assert decision.verdict == "pass"
    assert decision.broke == ()
    assert decision.cases == 200
    assert abs(decision.delta.mean) < 0.02 < decision.base.mean - decision.head.mean


def test_a_backend_that_the_base_hardly_met_excuses_nothing():
    on = routed(0.03, 1), routed(0.33, 2)
    assert compare(1.0 - on[0], 1.0 - on[1], on=on).verdict == "hold"


def test_cases_that_only_the_head_sends_to_a_shared_backend_stay_in_the_score():
    on = tuple(np.repeat(np.arange(40)[:, None] >= first, 5, axis=1).astype(int) for first in (30, 14))
    decision = compare(steady(40), 1.0 - (on[1] - on[0]), on=on)
    assert decision.verdict == "hold"
    assert decision.cases == 40
    assert decision.delta.mean == -0.4


def test_a_swap_between_two_runs_gives_two_rows_and_keeps_a_floor():
    on = np.broadcast_to([0, 1], (200, 2))
    decision = compare(scores_on(on), scores_on(on), on=(on, on))
    assert decision.verdict == "pass"
    assert decision.backends == "changed"
    assert [(row.fingerprint, row.base.mean) for row in decision.fingerprints] == [("fp0", 1), ("fp1", 0.8)]
    assert decision.noise_floor is not None


def test_with_no_shared_backend_a_drop_is_confounded_and_a_gain_is_not_improved():
    good, bad = steady(100), steady(100, failing=30)
    drop, gain = compare(good, bad, on=(0, 1)), compare(bad, good, on=(0, 1))
    assert drop.verdict == "hold"
    assert drop.outcome == "confounded"
    assert drop.backends == "differed"
    assert gain.verdict == "pass"
    assert gain.outcome == "no-difference"


def test_a_changed_model_owns_its_backends():
    good, bad = steady(100), steady(100, failing=30)
    assert compare(good, bad, on=(0, 1), model_changed=True).outcome == "regressed"
    assert compare(bad, good, on=(0, 1), model_changed=True).outcome == "improved"


def test_rare_backends_share_a_row_and_lose_no_data():
    on = tuple(np.random.default_rng(0).integers(45, size=(2, 200, 5)))
    base, head = steady(200), steady(200, failing=12)
    decision = compare(base, head, on=on)
    assert [(row.fingerprint, row.members, row.cases) for row in decision.fingerprints] == [(None, 45, 200)]
    assert decision.delta == compare(base, head).delta


def test_rare_backends_that_each_served_one_side_are_not_pooled():
    on = np.random.default_rng(0).integers(20, size=(200, 5))
    assert compare(steady(200), steady(200, failing=40), on=(on, on + 20)).outcome == "confounded"


def test_a_drop_on_one_backend_is_held_and_named():
    on = routed(0.5, 1), routed(0.5, 2)
    base = steady(200, failing=24)
    head = np.where(on[1], 1.0, steady(200, failing=48))
    decision = compare(base, head, on=on)
    assert decision.rules == ("fingerprint",)
    assert [row.fingerprint for row in decision.fingerprints if row.held] == ["fp0"]


def test_follow_ups_do_not_convict_the_prompt_of_a_backends_failures():
    on = routed(0.15, 1, (200, 30)), routed(0.85, 2, (200, 30))
    decision = Played(*map(scores_on, on), on=on).decision
    assert decision.verdict == "pass"
    assert decision.broke == ()


def test_lost_calls_count_whatever_backend_they_are_logged_under():
    on = routed(0.2, 1), routed(0.8, 2)
    base, head = map(scores_on, on)
    head[100:140] = LOST
    assert compare(base, head, on=on).doubt == "lost-calls"


def test_backends_that_share_the_load_are_not_called_a_change():
    on = routed(0.5, 1), routed(0.5, 2)
    assert compare(steady(200), steady(200), on=on).backends == "mixed"


def test_suites_on_different_models_each_have_one_backend():
    suites = together(given(steady(30), steady(30), model="a"), given(steady(30), steady(30), on=(1, 1)))
    assert [[row.fingerprint for row in suite.fingerprints] for suite in suites] == [["fp0"], ["fp1"]]
    assert {suite.backends for suite in suites} == {"same"}


def test_small_suites_on_one_model_share_what_the_base_shows_of_its_backends():
    def suite(seed):
        on = routed(0.2, seed, (8, 5)), routed(0.8, seed + 100, (8, 5))
        return given(*(np.where(side, steady(8, failing=2), 1.0) for side in on), on=on)

    assert {each.verdict for each in together(*map(suite, range(25)))} == {"pass"}

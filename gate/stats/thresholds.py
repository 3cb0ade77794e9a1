"""Every tuned number of the method, with how it was set.

"Simulated" marks what was measured on the pools of docs/figures.md. The other numbers are choices, given with
their reasons, and are measured only all together. Change one only with benchmarks/calibration.py, cause.py
and watch.py at hand.
"""

# --- Runs ---

# Whole runs when `repeats` is unset: the usual number, and the most for a suite in doubt. Five is the
# yardstick for cost, and ten caps the runs at twice that.
USUAL_RUNS, MOST_RUNS = 5, 10
# The runs after which the scores are analysed. Two is the fewest that show noise. The gaps widen because
# each analysis waits for the slowest call.
ANALYSES = (2, 3, 4, 5, 7, 10)
# How far z may start behind a steady course to its critical value, and still earn more runs. It trades calls
# for power. Simulated: at 0.6, 1.17 and 1.8, "same" takes about 55, 60 and 70% of five runs a side, and
# thin 5 on t1 is held about 74, 80 and 84% of the time. A doubtful suite costs only its own runs, so it gets
# more room; a doubtful tag or backend costs every suite's, so it gets none.
FUTILITY_MARGIN = {"together": 1.17, "suite": 1.5, "tag": 0.0, "class": 0.0, "backend": 0.0}
# The interval's z after an early stop. Simulated: it covers about a point more than 1.96 does.
STOPPED_Z = 2.1

# --- Follow-ups, in pairs of calls to one case ---

EARLY_FOLLOW_UPS = 2  # before the first analysis. A fair coin repeats its flip in both once in 16 tries
FLIP_PAIRS = 8  # for a flip that may decide the verdict. A fair coin does that once in 65,000 tries
MOST_PAIRS = 16  # one doubling more, for a flip with a stray answer
SPARE_PAIRS = 200  # for a whole pull request, beyond the early ones. It bounds the cost that `plan` states

# --- The score fell ---

# Shares of the false-hold rate. The test of all suites together has the rest, since most drops are spread.
SLICES_SHARE = 0.25  # for suites, tags, classes and backends
CASES_SHARE = 0.1  # for critical cases
# A case's weight is its higher mean to this power. Simulated: at 0, 6 and 12, thin 5 on t1 is held about
# 70, 80 and 79% of the time.
RELIABILITY_POWER = 6
# The weighted test counts only if the plain one is significant at this many times the rate. So no hold
# rests on the weights alone.
PLAIN_RATE_FACTOR = 3
# One suite of several must lose this many times `max_drop`. Simulated: a rewording of 8 suites of 10 is held
# about 9% of the time, and at 1 about 25%.
ONE_SUITE_FACTOR = 2
FEWEST_GROUPS = 20  # with fewer, a test across groups could hardly fail, so cases count one by one
SLICE_CASES = 10  # a tag or backend with fewer could hardly fail a test of its own
# A class has collapsed when it loses this share of its score, and this many cases' worth. Simulated:
# with 77 classes of 4 or 6 cases, a rewording is held no more often than without them.
CLASS_SHARE, CLASS_CASES = 0.6, 3.5

# --- A case broke ---

GAP = 0.5  # how far a case must move: from mostly passing to mostly failing, or back
CLEAN = 0.9  # the correlation of side with score that is left by one stray answer in ten pairs
# How many breaks an improved case excuses. It is the most that still holds 5 breaks beside 1 fix.
BREAKS_PER_GAIN = 3
# The chance allowed for taking noise for an improved case. Simulated: at 0.25, a runner's one broken test of
# 13 is missed over 2% of the time on t1. Lower, more rewordings are held where no case can be asked again.
RISE_RATE = 0.15

# --- Backends ---

RARE_SHARE, RARE_CALLS = 0.1, 10  # a backend with fewer calls can't be measured, so it is pooled
UNEVEN_RATE = 0.02  # how often chance may suggest uneven routing. A false alarm costs only a little power
SWAP_RATE = 0.001  # the same for a change of backend in mid-run, which the comment states as a fact

# --- Limits and advice ---

LIMIT_RATE = 0.001  # reached only when the true rise is just at the limit, so it adds few false holds
SHOULD_SEE = 0.1  # a suite that can't see this drop, the default `max_drop`, says what would help
FEW_CASES = 30  # below this, more repeats would only measure the same few cases better
RUNS_USED = 0.8  # of the allowed runs, for the detectable drop. Simulated: that drop is then usually held

# --- watch ---

# The false-hold rate of one comparison on one night. Simulated: under 5% of quiet months raise an alarm.
ALARM_RATE = 0.004
BASELINE_RUNS = 10  # of requests that have no baseline yet. Simulated: 12 find no more drops
CONFIRMING_RUNS = 20  # the most in one night. Simulated: with 15, a thin drop on t1 is found 88% of the time
MOST_BASELINE_RUNS = 40  # then the baseline stands still, so that a slow slide adds up against it
LASTING_SHARE = 1 / 3  # a confirmed drop stays open until less than this share of it is left

# --- The search for a cause. docs/figures.md has what these reach together ---

AT_ONCE = 8  # more edits than this are searched in groups first
SEARCH_CALLS = 200  # for up to AT_ONCE edits
TEST_CALLS = 72  # of those, kept for the final test
SEARCH_CASES = 16
ROUND_SIZE = 4  # each round asks this many variants about this many cases
SURE = 0.97  # the posterior at which the search moves on to the test
CONFIRMED_Z = 2.3  # one-sided 1%
# A case's pass rate when it is harmed and when it is not, and the prior of each such pair.
HARM_PRIOR = ((0.03, 0.97, 0.45), (0.25, 0.97, 0.15), (0.5, 0.97, 0.2), (0.03, 0.7, 0.1), (0.25, 0.7, 0.1))
UNTOUCHED_RATES = (0.03, 0.25, 0.5, 0.75, 0.97)  # of a case that no edit touches, all equally likely

"""Copies the base's stored answers into the call log, so that the log holds all that a verdict rests on."""

from collections.abc import Iterator

from gate.core.data_urls import without_images
from gate.core.variant import BASE
from gate.engine.keys import Keys
from gate.log.file import Log
from gate.log.index import SuiteCalls
from gate.log.records import StoredRecord
from gate.store.file import Store
from gate.store.stored import StoredAnswer, recent_answers

# In runs. With more, a flaky case would look steady enough to go without a probe, and could hide a rise.
FEWEST_STORED, MOST_STORED = 2, 5


def recall(store: Store, keys: Keys, recorded: SuiteCalls, log: Log) -> None:
    """As many runs as every case has. A resumed suite keeps what it began with."""
    if recorded.suite.state != "changed" or recorded.stored or any(recorded.rows.values()):
        return
    cases, base = recorded.suite.indices(added=False), keys.change.variants[BASE]
    answer_keys = [keys.stored(BASE, index) for index in cases]
    latest = {answer.backend for answers in recent_answers(store, answer_keys) for answer in answers[:1]}

    def usable() -> Iterator[list[StoredAnswer]]:
        """Those from the backends that answered last. Newest first."""
        for answers in recent_answers(store, answer_keys):
            yield [each for each in answers if each.backend in latest]

    # Each pass reads the store again, so that memory doesn't grow with the suite.
    runs = min(MOST_STORED, *map(len, usable())) if latest else 0
    for index, answers in zip(cases, usable(), strict=True) if runs >= FEWEST_STORED else ():
        for run, answer in enumerate(answers[:runs], 1):
            log.append(
                StoredRecord(
                    suite=recorded.suite.name,
                    side=BASE,
                    case=recorded.suite.cases[index].id,
                    index=index,
                    run=run,
                    **vars(answer.reply),
                    **vars(answer.grading),
                    extra=False,
                    request=without_images(base.suite.render(base.cases[index])) if run == 1 else None,
                    judge_calls=answer.judge_calls,
                    judge_dollars=answer.judge_dollars,
                )
            )

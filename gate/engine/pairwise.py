"""What a `pairwise` check needs of the engine: reference answers, a tested judge, and its twin's answers."""

import asyncio
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TypeVar

from gate.checks.pairwise import TIE, text_of
from gate.core.answer import Answer
from gate.core.case import Case, CheckError
from gate.core.errors import GateError
from gate.core.variant import HEAD, REFERENCE, Variant
from gate.engine.caller import Caller, request_of
from gate.engine.retries import TRIES
from gate.engine.services import GraderUnusable
from gate.engine.stops import BaseFailed, Stop
from gate.log.judges import PLANTED_PAIRS, key_of
from gate.log.records import CallName, CallRecord, Grading, JudgeTestRecord, ReferenceRecord, reply_fields
from gate.strategies.steps import Ask
from gate.targets.failures import Unusable

T = TypeVar("T")
# Of a pair's marks, on average. Always tying earns half, and so does always picking one position.
LEAST_PLANTED_SCORE = 0.75
NO_REFERENCE = "`pairwise` has nothing to compare with."
ONE_ANSWER = (
    "The `pairwise` judge can't be tested, since the cases that were tried got no two different answers. "
    "Check that the suite answers its inputs, and that a shard has two cases or more."
)


class PairwiseCaller(Caller):
    """A Caller for a suite that may be a `pairwise` one, or the twin that has its other checks."""

    async def prepare(self) -> None:
        for side, cases in self._change.pairwise_questions.items():
            await self._test_question(side, cases)

    async def _test_question(self, side: str, cases: Mapping[int, Case]) -> None:
        """Raises Stop unless the judge prefers a case's own answer to another case's."""
        manifest = self._session.log.recorded.manifest
        own_cases = manifest.share(self._recorded.suite.indices(added=False))
        tried = _spread([case for case in own_cases if case in cases], PLANTED_PAIRS)
        # The first shard has the most cases, and an edit to one case's question compares nothing.
        if len(tried) < 2 and (manifest.part[0] > 1 or self._change.state == "regraded" or side == HEAD):
            return
        try:
            answers = await _all(map(self._further_answer, tried))
            texts = [*map(text_of, answers)]
            if not any(texts):
                stop = BaseFailed if self._change.state == "changed" else Stop
                raise stop(f"{NO_REFERENCE} No answer came: {answers[0].error or answers[0].kind}")
            distinct = [*{text: case for case, text in zip(tried, texts, strict=True) if text}.items()]
            if len(distinct) < 2:
                raise Stop(ONE_ANSWER)
            # Neighbours in a file are often alike, so each case meets one from far off.
            others = distinct[len(distinct) // 2 :] + distinct[: len(distinct) // 2]
            pairs = zip(distinct, others, strict=True)
            tests = await _all(self._plant(side, case, own, other) for (own, case), (_, other) in pairs)
        except GraderUnusable as error:
            raise Stop(str(error)) from None
        except (CheckError, Unusable, GateError) as error:
            # A change of model may be the repair.
            stop = BaseFailed if isinstance(error, Unusable) and self._change.model_changed else Stop
            raise stop(f"{NO_REFERENCE} {error}") from None
        if fmean(TIE if test.score is None else test.score for test in tests) < LEAST_PLANTED_SCORE:
            raise Stop("This change's question or judge can't be used. " * (side == HEAD) + _untrusted(tests))

    async def _plant(self, side: str, case: int, own: str, other: int) -> JudgeTestRecord:
        name, asked = (
            replace(self._reference_name(case), side=side),
            self._change.pairwise_questions[side][case],
        )
        tests, key = self._recorded.judge.tests, key_of("planted", name)
        if key not in tests or tests[key].score is None:
            foil = partial(self.reference, other)
            await self._grade_test("planted", name, self._change.grader, asked, Answer(text=own), {}, foil)
        return tests[key]

    async def reference(self, case: int) -> str:
        return text_of(await self._further_answer(case))

    async def _further_answer(self, case: int) -> Answer:
        """The base's, which is asked for once."""
        session, name = self._session, self._reference_name(case)
        if session.log.recorded.manifest.watch:  # the earlier prompts meet the same references as today's
            name = replace(name, suite=self._change.grader.suite.name)
        logged = session.log.recorded.suites[name.suite].references
        async with session.lock(REFERENCE, name.suite, case):
            if case not in logged:
                variant = replace(self._change.grader, name=REFERENCE)
                _, request = request_of(variant, case, name.run)
                answer, failure = await self._answer(variant, name, request, TRIES)
                if failure:
                    raise CheckError(f"The base's reference answer was lost: {failure}")
                proxied = (self.traffic and self.traffic.has_seen) or None
                fields = reply_fields(answer, request)
                session.log.append(ReferenceRecord(**vars(name), **fields, proxied=proxied))
        return session.records.at(logged[case], ReferenceRecord).as_answer()

    def _reference_name(self, case: int) -> CallName:
        """Its run is 0, so that its seed and its draws through the proxy are no scored answer's."""
        suite = self._recorded.suite
        return CallName(suite=suite.name, side=REFERENCE, case=suite.cases[case].id, index=case, run=0)

    async def call(self, variant: Variant, ask: Ask, tries: int) -> Exception | None:
        """Whichever twin comes second takes the other's answer. The proxy does that for the team's code."""
        session, key = self._session, (ask.case, ask.run)
        twin = session.twins.get(ask.suite)
        if twin is None or self.traffic or ask.purpose == "cause":
            return await super().call(variant, ask, tries)
        async with session.lock(min(ask.suite, twin), variant.name, key):
            theirs = session.log.recorded.suites[twin].rows[variant.name].get(key)
            if theirs and theirs.kind != "lost" and key not in self._recorded.rows[variant.name]:
                call, case = (
                    session.records.at(theirs.place, CallRecord),
                    self._recorded.suite.cases[ask.case],
                )
                session.log.append(
                    replace(call, **vars(Grading()), suite=ask.suite, case=case.id, reused=True)
                )
            return await super().call(variant, ask, tries)


async def _all(calls: Iterable[Awaitable[T]]) -> list[T]:
    """Their results. The first failure is raised once all have ended, since those in flight are paid for."""
    tasks = [*map(asyncio.ensure_future, calls)]
    await asyncio.gather(*tasks, return_exceptions=True)
    return [task.result() for task in tasks]


def _spread(cases: Sequence[int], most: int) -> Sequence[int]:
    return [cases[place * len(cases) // most] for place in range(most)] if len(cases) > most else cases


def _untrusted(tests: Sequence[JudgeTestRecord]) -> str:
    missed = [test for test in tests if (test.score or 0) <= TIE]
    reason = missed[0].checks[0].reason if missed[0].checks else missed[0].check_error
    return (
        f"The `pairwise` judge preferred a case's own answer to another case's in {len(tests) - len(missed)} "
        f"of {len(tests)} planted pairs, so its choices can't be trusted. Use a stronger `judge`, or check "
        f"that the answers fit their inputs.\n{missed[0].case}: {reason}"
    )

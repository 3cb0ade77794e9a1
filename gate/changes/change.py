"""What a pull request does to each suite, and so what must be run."""

import posixpath
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from itertools import chain, product

from gate.changes.pairing import PairedCase
from gate.core.case import Case, JudgeExample
from gate.core.errors import GateError, Where, suggest
from gate.core.model import Model
from gate.core.suite import Suite
from gate.core.target import CodeTarget
from gate.core.variant import BASE, BASE_TESTS, HEAD, REFERENCE, SIDES, Files, State, Variant
from gate.formats.config import Config
from gate.log.manifest import CaseEdits
from gate.stats.policy import Policy
from gate.targets.endpoints import endpoint_of
from gate.targets.shutdowns import near_shutdown

HEAD_ALONE = ("new", "regraded", "base-broken")


@dataclass(frozen=True, kw_only=True)
class Change:
    """What a pull request does to one suite."""

    name: str
    state: State
    configs: Mapping[str, Config]  # the base's and the head's
    base: Suite | None = None
    head: Suite | None = None
    head_files: Files | None = None  # what the head runs from, where that is not its own revision
    with_base_tests: Files | None = None  # the head's files with the base's tests, where it edits both
    paired_cases: Sequence[PairedCase] = ()
    edits: CaseEdits = field(default_factory=CaseEdits)
    dropped_examples: tuple[JudgeExample, ...] = ()  # the base's, which still test the head's judge
    problem: str | None = None
    model_changed: bool = False
    scorer_edited: bool = False  # one of Inspect's, outside the runner's `tests`
    changed_files: tuple[str, ...] = ()

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """Those to call, by name."""
        names = SIDES if self.state == "changed" else [HEAD] * (self.state in HEAD_ALONE)
        return {name: side for name, side in self._sides.items() if name in names}

    @cached_property
    def all_variants(self) -> dict[str, Variant]:
        """With the head as the base's tests and command would run it, if that is a third one."""
        if not (self.with_base_tests and self.state == "changed"):
            return self.variants
        base, head = (self.variants[side] for side in SIDES)
        old, new = base.suite.target, head.suite.target
        assert isinstance(old, CodeTarget) and isinstance(new, CodeTarget)
        target = replace(old, setup=new.setup, interpreter=new.interpreter, variables=new.variables)
        tried = replace(
            base, name=BASE_TESTS, suite=replace(base.suite, target=target), files=self.with_base_tests
        )
        return self.variants | {BASE_TESTS: tried}

    def refused(self, reasons: Iterable[str]) -> "Change":
        """With these reasons why no run could earn a pass, if there are any. It then makes no call."""
        found = [*reasons]
        if not found or self.state in ("leak", "removed"):
            return self
        problem = "\n".join(filter(None, (self.problem, *found)))
        return replace(
            self, state="base-broken" if self.state == "base-broken" else "refused", problem=problem
        )

    @property
    def size(self) -> int:
        """How many cases the base has, or a new suite."""
        if self.state == "regraded" and self.base:  # which runs only the cases that it touches
            return len(self.base.cases)
        return sum(not paired.added for paired in self.paired_cases)

    @property
    def grader(self) -> Variant:
        """The side whose checks count: the base, unless the suite is new or only its grading changed."""
        return self._sides[HEAD if self.base is None or self.state == "regraded" else BASE]

    @property
    def regrader(self) -> Variant:
        """The side whose checks give each case's `regrade`."""
        return self._sides[BASE if self.state == "regraded" else HEAD]

    @cached_property
    def judge_examples(self) -> list[tuple[Variant, JudgeExample]]:
        """The base's if its judge grades, and the head's if they or their grading differ."""
        base, head = self._sides.get(BASE), self._sides.get(HEAD)
        sides = [base] if base and self.state == "changed" else []
        if head and self.variants and _test_of_judge(self.head) != _test_of_judge(self.base):
            sides.append(head)
        examples = [(side, example) for side in sides for example in side.suite.judge_examples]
        return examples + [(head, example) for example in self.dropped_examples if head and self.variants]

    @property
    def is_runner(self) -> bool:
        """Its cases are known only once it has run, and it can make only whole runs."""
        return self.grader.suite.is_runner

    @property
    def is_pairwise(self) -> bool:
        return self.grader.suite.pairwise_of is not None

    @cached_property
    def pairwise_questions(self) -> dict[str, dict[int, Case]]:
        """The cases that test a judge, by index: the grader's, and those with a new question or judge."""
        cases = dict(enumerate(self.paired_cases if self.variants else ()))
        own = {index: paired.case for index, paired in cases.items() if self.is_pairwise}
        edited = {
            index: paired.rejudged
            for index, paired in cases.items()
            if self.state == "changed" and paired.rejudged and paired.rejudged.checks[0].is_pairwise
        }
        return {side: asked for side, asked in ((REFERENCE, own), (HEAD, edited)) if asked}

    @property
    def written_name(self) -> str:
        """Its key in the head's config, or else in the base's."""
        return (self.head or self.grader.suite).written_name

    @property
    def proxy_hosts(self) -> tuple[str, ...] | None:
        """The further hosts for the proxy. None if it runs no code, or if either side turns the proxy off."""
        wanted = [variant.suite.proxy for variant in self.variants.values() if variant.code]
        return (
            None if not wanted or None in wanted else tuple(host for hosts in wanted for host in hosts or ())
        )

    @property
    def own_policy(self) -> Policy | None:
        """The base's, unless the suite is new."""
        return next(iter(self._sides.values())).suite.policy

    @cached_property
    def _sides(self) -> dict[str, Variant]:
        return {
            name: self._variant(name, suite)
            for name, suite in ((BASE, self.base), (HEAD, self.head))
            if suite
        }

    def _variant(self, name: str, suite: Suite) -> Variant:
        cases = [paired.case if name == BASE else paired.head_case for paired in self.paired_cases]
        files = (name == HEAD and self.head_files) or self.configs[name].tree
        return Variant(name, suite, cases, files, posixpath.dirname(self.configs[name].path))

    def models(self) -> Iterator[Model]:
        """Every model that running it calls, each with its endpoint's vendor filled in."""
        targets = filter(None, (variant.suite.target.model for variant in self.variants.values()))
        cases = [paired.case for paired in self.paired_cases if self.variants]
        cases += [example.case for _, example in self.judge_examples]
        cases += self.pairwise_questions.get(HEAD, {}).values()
        for model in _distinct(chain(targets, *map(check_models, cases))):
            yield replace(model, endpoint=endpoint_of(model))


@dataclass(frozen=True, kw_only=True)
class Changes:
    """What a pull request does to a config."""

    settings: Config  # those that apply: the base's
    configs: Mapping[str, Config]
    suites: Sequence[Change]
    settings_edited: tuple[str, ...] = ()
    picked: tuple[str, ...] = ()  # the only suites that the user asked for

    def only(self, names: Sequence[str]) -> "Changes":
        """With no names, all of the suites."""
        known = {name for change in self.suites for name in (change.name, change.written_name)}
        for name in (name for name in names if name not in known):
            raise GateError(f"There is no suite '{name}'. {suggest(name, known)}", Where(self.settings.path))
        picked = [change for change in self.suites if {change.name, change.written_name} & {*names}]
        return replace(self, suites=picked, picked=tuple(change.name for change in picked)) if names else self

    @cached_property
    def twins(self) -> dict[str, str]:
        """Each way round: a `pairwise` suite, and the one with its other checks if they send the same."""
        pairs = [
            (one.name, other.name)
            for one, other in product([each for each in self.suites if each.is_pairwise], self.suites)
            if not other.is_pairwise and one.written_name == other.written_name and _sent(one) == _sent(other)
        ]
        return dict(pairs) | {other: one for one, other in pairs}

    def shutdowns(self) -> dict[str, str]:
        """The head's models and judges that their vendors shut down soon, with the dates."""
        suites = self.configs[HEAD].suites.values()
        return near_shutdown((model for suite in suites for model in suite_models(suite)), date.today())


def _sent(change: Change) -> list[object]:
    return [
        (name, side.suite.target, side.files, [case.values for case in side.cases])
        for name, side in change.variants.items()
    ]


def _test_of_judge(suite: Suite | None) -> list[object]:
    if suite is None:
        return []
    return [
        (example.case.checks, suite.inputs_of(example.case), example.answer, example.passes)
        for example in suite.judge_examples
    ]


def suite_models(suite: Suite) -> Iterable[Model]:
    return _distinct(chain(filter(None, [suite.target.model]), *map(check_models, suite.cases)))


def _distinct(models: Iterable[Model]) -> Iterable[Model]:
    """A suite's cases share a few judges. Their parameters can't be hashed, so this goes by identity."""
    return {id(model): model for model in models}.values()


def check_models(case: Case) -> Iterator[Model]:
    return (model for check in case.checks for model in check.models)

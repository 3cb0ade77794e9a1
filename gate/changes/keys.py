"""The store's keys: hashes of all that an answer depends on, and of all that its grade does."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from wcmatch.glob import escape

from gate.changes.change import Change, Changes, check_models
from gate.changes.edited import listed_files
from gate.core.case import Case
from gate.core.digest import digest, gate_version
from gate.core.model import Model
from gate.core.variant import HEAD, REFERENCE, Variant
from gate.files.tree import EDITED
from gate.log.manifest import LoggedSuite, Manifest
from gate.targets.apis import apis
from gate.targets.endpoints import base_url, endpoint_of

# The gate's own settings that say how the team's code is run: by which Python, and in which job of a matrix.
_SETTINGS = ("EVALVERDICT_PYTHON", "INPUT_MATRIX")
_UNSET = (None, "", "null")


class Keys:
    """The keys of one suite's cases, in the order of `change.paired_cases`.

    Make it before the first call, since the working tree may be edited while the calls are made.
    """

    def __init__(self, change: Change, env: Mapping[str, str]) -> None:
        self.change, self._env = change, env
        self._files: dict[str, str] = {}
        # By variant: the endpoint and the request. For code: its files, its command and the case.
        self.answers = {name: self.answers_of(variant) for name, variant in change.variants.items()}
        # The checks, with the values, judges and code that they use.
        self.gradings = [
            self.grading(paired.case, change.variants[HEAD] if paired.added else change.grader)
            for paired in change.paired_cases
        ]

    def whole(self) -> str:
        """All that decides which calls the suite makes, and how they are graded."""
        change = self.change
        # Code is known by what it sends and scores, which `engine.traffic` adds once it has run.
        sent = {
            name: (_fields(variant.code, "inputs"), [*map(variant.suite.render, variant.cases)])
            if variant.code
            else self.answers[name]
            for name, variant in change.variants.items()
        }
        settings = [_fields(suite, "target", "cases") for suite in (change.base, change.head) if suite]
        servers = [*map(self._server, change.models())]
        return digest(sent, self.gradings, change.paired_cases, settings, servers)

    def cases(self, logged: LoggedSuite) -> list[str]:
        """For `watch`: each case's request and checks. Nothing else, so that a release ends no baseline."""
        if self.change.is_runner:  # a test is followed by name, so that one edit can't end every baseline
            code = self._under_test()
            return [digest(code, case.id, case.input) for case in logged.cases]
        cases = (paired.case for paired in self.change.paired_cases)
        keys = [
            digest(key, case.checks, case.values) for key, case in zip(self.answers[HEAD], cases, strict=True)
        ]
        # A win rate means something only against the references that earned it.
        return [*map(digest, keys, self.references())] if self.change.is_pairwise else keys

    def references(self) -> list[str]:
        """For `watch`: each case's reference answer. It outlasts an edit to the prompt or the code."""
        name, cases = self.change.grader.suite.name, (paired.case for paired in self.change.paired_cases)
        return [digest(REFERENCE, name, case.checks, case.values) for case in cases]

    def former_cases(self, logged: LoggedSuite) -> list[str]:
        """The keys under which an older release kept these cases' history."""
        if not self.change.is_runner:
            return self.cases(logged)
        code = self.prompts()
        return [digest(code, case.id) for case in logged.cases]

    def prompts(self) -> str:
        """For `watch`: changes with the head's prompt, model or code, but not with most of its cases."""
        head = self.change.variants[HEAD]
        files = self.change.configs[HEAD].tree.versions([*map(escape, head.suite.files)])
        return self._code(head) if head.code else digest(files, self.answers[HEAD][:1])

    @property
    def is_seeded(self) -> bool:
        """Whether each of the head's runs has its own seed, so that every night repeats the same draws."""
        head = self.change.variants[HEAD]
        if (model := head.suite.target.model) is None or not head.cases:
            return False
        api, messages = apis()[model.api], head.suite.render(head.cases[0])
        return api.request(model, messages, 1) != api.request(model, messages, 2)

    def answers_of(self, variant: Variant) -> list[str]:
        sent = map(variant.suite.render, variant.cases)
        if model := variant.suite.target.model:
            server = self._server(model)
            return [digest(server, apis()[model.api].request(model, messages, 0)) for messages in sent]
        code = self._code(variant)
        return [digest(code, arguments) for arguments in sent]

    def grading(self, case: Case, owner: Variant) -> str:
        judges = [*map(self._server, check_models(case))]
        code = self._all_files(owner) if any(check.runs_code for check in case.checks) else None
        reads = self.change.grader.suite.reads
        prices = self.change.configs[owner.name].prices  # or a new price would pass for a dearer change
        return digest(gate_version(), case.checks, case.values, reads, judges, code, prices)

    def _server(self, model: Model) -> object:
        """A gateway may route by key, so the name of the key's variable counts."""
        endpoint = endpoint_of(model)
        return model.api, base_url(endpoint, self._env), endpoint.azure_api_version, endpoint.key_variables

    def _code(self, variant: Variant) -> str:
        assert variant.code
        files, grader = self._versions(variant, variant.code.paths), self.change.grader
        if grader.code and grader.code.tests:
            files = files, self._versions(grader, grader.code.tests.listed)
        return digest(_fields(variant.code, "inputs", "variables"), files, self.change.grader.suite.timeout)

    def _under_test(self) -> str:
        """The head's runner and the files that it runs, without its tests."""
        head, grader = self.change.variants[HEAD], self.change.grader
        assert head.code and grader.code and grader.code.tests
        tree = self.change.configs[HEAD].tree
        files = self._versions(head, head.code.paths, listed_files((tree, tree), grader.code.tests))
        return digest(_fields(head.code, "inputs", "tests", "variables"), files, grader.suite.timeout)

    def _all_files(self, owner: Variant) -> str:
        """A check's function may import or read any file of its side."""
        if owner.name not in self._files:
            self._files[owner.name] = digest(owner.folder, self._versions(owner, ["**"]))
        return self._files[owner.name]

    def _versions(self, variant: Variant, patterns: Sequence[str], but: Iterable[str] = ()) -> object:
        """These files, and how the code in them is run."""
        files = self.change.configs[variant.name].tree.versions(patterns)
        files = {path: files[path] for path in files.keys() - but}
        # Git has no id for a submodule with uncommitted edits, so it matches nothing.
        known = all(entry.id != EDITED for entry in files.values())
        settings = [(name, self._env[name]) for name in _SETTINGS if self._env.get(name) not in _UNSET]
        return (sorted(files.items()), settings) if known else object()


def keys_of(changes: Changes, env: Mapping[str, str]) -> dict[str, Keys]:
    """For each suite that is run, by its name."""
    return {change.name: Keys(change, env) for change in changes.suites if change.variants}


def verdict_key(changes: Changes, manifest: Manifest, keys: Iterable[Keys]) -> str:
    """Covers all the suites that have a part in the verdict, since they are judged together."""
    run = _fields(manifest, "base", "head", "identity", "shutdowns", "suites")
    suites = [replace(suite, changed_files=()) for suite in manifest.suites if suite.state != "unchanged"]
    settings = _fields(changes.settings, "tree", "suites", "match_suites")
    return digest(gate_version(), run, suites, settings, [each.whole() for each in keys])


def _fields(value: Any, *left_out: str) -> list[object]:
    """Listing what doesn't count means that a field which is added later does."""
    return [getattr(value, each.name) for each in fields(value) if each.name not in left_out]

import asyncio
import json

import pytest
import yaml

from gate.checks.grading import grade, validate_checks
from gate.core.answer import Answer
from gate.core.case import Attempt
from gate.core.errors import GateError
from gate.files.working_tree import WorkingTree
from gate.formats.loading import load_config

DEFAULTS = {
    "prompts": ["Answer {{ q }}"],
    "providers": ["openai:gpt-4o-mini"],
    "tests": [{"vars": {"q": "one"}, "assert": [{"type": "equals", "value": "yes"}]}],
}


class Judge:
    """Services whose judge always gives one reply."""

    def __init__(self, reply):
        self.reply, self.asked = reply if isinstance(reply, str) else json.dumps(reply), []

    async def ask(self, model, messages, **params):
        self.asked.append((model, messages))
        return Answer(text=self.reply)


class Project:
    """A folder with a config, loaded and graded without git or a server."""

    path = "config.yaml"
    judge = Judge

    def __init__(self, root):
        self.root = root

    @staticmethod
    def promptfoo(**keys):
        return yaml.safe_dump(DEFAULTS | keys, sort_keys=False, allow_unicode=True)

    def load(self, text=None, files=None, **keys):
        for name, content in {self.path: text or self.promptfoo(**keys), **(files or {})}.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_config(WorkingTree(self.root), self.path)

    def suite(self, *args, **keys):
        (only,) = self.load(*args, **keys).suites.values()
        return only

    def requests(self, *args, **keys):
        suite = self.suite(*args, **keys)
        return [suite.target.inputs.render(case) for case in suite.cases]

    def refusal(self, *args, **keys):
        """The message of all that is checked before the first paid call."""
        with pytest.raises(GateError) as raised:
            for suite in self.load(*args, **keys).suites.values():
                validate_checks(suite.cases)
                for case in suite.cases:
                    suite.render(case)
        return str(raised.value)

    @staticmethod
    def grade(case, text, services=None, **answer):
        attempt = Attempt(Answer(text=text, **answer), case, {"messages": []}, services)
        return asyncio.run(grade(attempt))

    def check(self, assertion, text, services=None, **answer):
        (case,) = self.suite(tests=[{"vars": {"q": "one"}, "assert": [assertion]}]).cases
        (result,) = self.grade(case, text, services, **answer)
        return result


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path / "project")

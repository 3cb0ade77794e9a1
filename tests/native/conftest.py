import pytest

from gate.changes.revisions import for_noise
from gate.checks.grading import validate_checks
from gate.core.errors import GateError
from gate.files.working_tree import WorkingTree
from tests.support import suites


@pytest.fixture
def load(repo):
    """The sample suite, with some files replaced, as it stands before the first call."""

    def load(files, cases="cases.csv"):
        repo.write(suites.files() | {"evalverdict.yml": suites.CONFIG.replace("cases.csv", cases)} | files)
        (change,) = for_noise(WorkingTree(repo.path), "evalverdict.yml", None).suites
        validate_checks(change.head.cases)
        return change.head

    return load


@pytest.fixture
def refusal(load):
    def refusal(files, cases="cases.csv"):
        with pytest.raises(GateError) as raised:
            load(files, cases)
        return str(raised.value)

    return refusal

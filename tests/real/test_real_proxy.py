"""The pytest and Node examples on a real model, with the default branch's answers recorded."""

import os

import pytest

from tests.real import reviews
from tests.support.command import evalverdict

pytestmark = pytest.mark.real

PYTEST_BROKEN = {
    "app.py": reviews.PYTEST["app.py"].replace("return client", "reply = client")
    + "    reply.choices[0].message.content = reply.choices[0].message.content[1:]\n    return reply\n"
}
SERVICE_BROKEN = {"server.js": reviews.SERVICE["server.js"].replace(".content,", ".content.slice(1),")}


@pytest.mark.parametrize(
    ("base", "broken", "damaged", "comment", "line"),
    [
        (reviews.PYTEST, PYTEST_BROKEN, reviews.PYTEST_DAMAGED, "# Sorts reviews.\n", "EXAMPLES"),
        (reviews.SERVICE, SERVICE_BROKEN, reviews.SERVICE_DAMAGED, "// Sorts reviews.\n", "flatMap"),
    ],
    ids=["pytest", "node"],
)
def test_only_a_changed_request_is_paid_for(repo, real_model, base, broken, damaged, comment, line):
    def push(head, command="run"):
        repo.write(base | head)
        result = evalverdict(command, cwd=repo.path, env={**os.environ, **real_model.env})
        print(result.output)
        return result

    repo.commit(base | {"README.md": "Reviews"})
    assert push({}, "record").status == 0

    for head, status in (({"README.md": "Sorts reviews"}, 0), (broken, 1)):
        result = push(head)
        assert (result.status, result.verdict["calls"]) == (status, 0)

    result = push({file: comment + text for file, text in damaged.items()})
    print(result.comment)
    (cause,) = result.suite["causes"]
    assert (result.status, cause["file"]) == (1, *damaged)
    assert line in str(cause["removed"]) and "Sorts" not in str(cause["added"])

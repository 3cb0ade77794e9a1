"""The commit whose prompts `watch` compares with today's, and what happened to them since."""

from collections.abc import Mapping
from pathlib import Path

from gate.changes.keys import Keys
from gate.changes.watching import WatchedChange
from gate.core.variant import HEAD
from gate.files.commits import Commit, commits, is_shallow
from gate.log.manifest import LoggedWatched
from gate.store.file import DAY
from gate.store.history import History

MONTH = 30 * DAY
LONGEST = 45 * DAY  # the earlier prompts stay the same for a while, so that they gather a past of their own
LISTED_COMMITS = 100


def look_back(
    repo: Path, head: str, config: str, history: History, now: float
) -> tuple[Commit | None, float]:
    """The commit of the earlier prompts, and the moment that it stands for. A drop never ages out."""
    branch = commits(repo, head)
    known = next((commit for commit in branch if commit.id == history.earlier), None)
    if known and (history.has_drop or history.earlier_at > now - LONGEST):
        return known, history.earlier_at
    first = next(reversed(commits(repo, head, [config])), branch[0])
    if first.at <= now - MONTH:
        return next(commit for commit in branch if commit.at <= now - MONTH), now - MONTH
    return None if first == branch[-1] and is_shallow(repo) else first, first.at


def describe(
    suite: WatchedChange, keys: Mapping[str, Keys], history: History, repo: Path, span: str
) -> LoggedWatched:
    name, earlier = suite.today.name, suite.earlier
    touching = []
    if earlier:
        config = [suite.today.configs[HEAD].path] * earlier.model_changed
        touching = commits(repo, span, [*earlier.changed_files[:1000], *config])[:LISTED_COMMITS]
    return LoggedWatched(
        name=name,
        prompts=keys[name].prompts(),
        earlier=earlier.name if earlier else None,
        problem=suite.problem,
        newer=suite.newer,
        commits=tuple(touching),
        nights=history.nights.get(name, ()),
    )

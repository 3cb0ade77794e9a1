"""Seeded pull requests, gated for real: several suites and tags, two backends, and calls that go wrong."""

from collections import Counter
from random import Random

import yaml

from tests.support import suites
from tests.support.model_server import completion, failure

TAGS = ("billing", "account", "parcels")
PROMPT = "Name the team.\nBe brief.\nUse lower case.\n\n{{ text }}\n"
EDITED = "Name the right team.\nBe brief.\nGuess if unsure.\n\n{{ text }}\n"


def gate_pull(repo, model, cli, chances, *, count, cases, seed=0, mishaps=0.0, backends=1):
    """Suite N has the tickets from 100 N on. `chances` gives a ticket's of passing, before and after."""
    asked = Counter()

    def answer(request):
        asked[request.text] += 1
        draw, number = Random(f"{seed} {request.text} {asked[request.text]}"), suites.ticket(request)
        backend = f"fp_{draw.randrange(backends)}"
        if draw.random() < mishaps:
            return draw.choice([failure(400), completion("", fingerprint=backend)])
        passes = draw.random() < chances(number)["Guess" in request.text]
        return completion(f"team{number}" if passes else "unsure", fingerprint=backend)

    model.answer, suite = answer, yaml.safe_load(suites.CONFIG)["suites"]["triage"]
    config = {"suites": {f"s{n}": suite | {"cases": f"{n}.csv"} for n in range(count)}}
    files = {"evalverdict.yml": yaml.safe_dump(config), "prompt.md": PROMPT}
    for n in range(count):
        rows = (f"c{k},ticket {100 * n + k},team{100 * n + k},{TAGS[k % 3]}\n" for k in range(cases))
        files[f"{n}.csv"] = "id,text,label,tags\n" + "".join(rows)
    repo.commit(files)
    repo.write({"prompt.md": EDITED})
    return cli("run", "--base", "main", "--concurrency", "1")  # so that each call gets the same draw


def random_pull(repo, model, cli, seed):
    plan = Random(seed)
    harm, gain = plan.choice([0, 0.05, 0.3, 0.6]), plan.choice([0, 0.1])
    harmed_tags, flaky = plan.choice([TAGS, TAGS[:1]]), plan.choice([0, 0.2])

    def chances(number):
        own = Random(f"{seed} {number}")
        usual = 0.6 if own.random() < flaky else 1
        if own.random() < gain:
            return 0, usual
        is_harmed = TAGS[number % 100 % 3] in harmed_tags and own.random() < harm
        return usual, own.choice([0, 0, 0.3]) if is_harmed else usual

    count, cases = plan.choice([(1, 36), (3, 30), (3, 12), (8, 9)])
    mishaps, backends = plan.choice([0, 0.03]), plan.choice([1, 2, 2])
    return gate_pull(
        repo, model, cli, chances, count=count, cases=cases, seed=seed, mishaps=mishaps, backends=backends
    )

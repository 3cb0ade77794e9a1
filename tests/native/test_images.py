"""A case's input as an image in the repository."""

import base64
import hashlib
import json

import pytest

from gate.core.errors import GateError
from gate.formats.native.images import MAX_IMAGE_BYTES
from tests.native.test_kept_prompts import config, sent
from tests.support import suites

PNG = b"\x89PNG\r\n\x1a\n\0"
PROMPT = "Label this: {{ photo }} Be brief."


def picture(number):
    return PNG + f"ticket {number}".encode()


def part(data, kind="png", **more):
    url = f"data:image/{kind};base64,{base64.b64encode(data).decode()}"
    return {"type": "image_url", "image_url": {"url": url, **more}}


def album(count=6, **keys):
    files = {f"photos/{number}.png": picture(number) for number in range(count)}
    cases = suites.cases(range(count), "id,photo,lang,label", "c{0},photos/{0}.png,en,team{0}")
    return files | {"cases.csv": cases} | config(**{"prompt": PROMPT, "images": "photo", **keys})


def seen(request):
    (url,) = (
        each["image_url"]["url"] for each in request.body["messages"][-1]["content"] if "image_url" in each
    )
    return base64.b64decode(url.partition(",")[2])


def looks(request):
    number = int(seen(request).split()[-1])
    return "unsure" if "Carelessly" in request.text and number < 100 else f"team{number % 100}"


def text(words):
    return {"type": "text", "text": words}


@pytest.mark.parametrize(
    ("keys", "content"),
    [
        ({}, [text("Label this:"), part(picture(0)), text("Be brief.")]),
        ({"prompt": "See ![it]({photo})", "template": "format"}, [text("See"), part(picture(0))]),
        (
            {
                "prompt": [
                    {
                        "role": "user",
                        "content": [
                            {"type": "image_url", "image_url": {"url": "{{ photo }}", "detail": "low"}}
                        ],
                    }
                ]
            },
            [part(picture(0), detail="low")],
        ),
    ],
)
def test_the_image_goes_where_the_prompt_has_its_column(load, keys, content):
    assert sent(load(album(**keys))) == [("user", content)]


def test_a_path_may_start_beside_the_cases_and_the_bytes_tell_the_kind(load):
    files = {"data/c.yml": "[{photo: a.png, label: x}, {photo: '', label: y}]", "data/a.png": b"\xff\xd8\xff"}
    suite = load(album(cases="data/c.yml") | files)
    assert sent(suite)[0][1][1] == part(b"\xff\xd8\xff", "jpeg")
    assert suite.render(suite.cases[1])[0]["content"] == "Label this:  Be brief."


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        (album() | {"photos/1.png": b"<svg/>"}, "cases.csv:3: 'photos/1.png' is not a PNG"),
        (album() | {"photos/1.png": PNG + bytes(MAX_IMAGE_BYTES)}, "over the limit of 5 MB"),
        (album(cases=[{"photo": "photos/9.png", "label": "a"}]), "There is no file 'photos/9.png'"),
        (album(cases=[{"photo": "../a.png", "label": "a"}]), "leads outside"),
        (album(cases=[{"photo": "https://example.com/a.png", "label": "a"}]), "one file in the repository"),
        (album(images="foto"), "Did you mean 'photo'?"),
        (album(images=None), "Add `images: [photo]`"),
        (album(system="See {{ photo }}"), "only go in a user's message"),
        (album(prompt="Label it."), "same request"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_image_is_explained(refusal, files, problem):
    assert problem in refusal(files)


def test_easier_images_do_not_buy_a_pass(repo, model, cli):
    model.answer = looks
    repo.commit(album(prompt=PROMPT + " {{ lang }}"))
    repo.write(album(prompt="Carelessly " + PROMPT + " {{ lang }}"))
    repo.write({f"photos/{number}.png": picture(100 + number) for number in range(6)})
    result = cli("run", "--base", "main")
    assert result.status == 1
    assert (result.suite["head"]["mean"], result.suite["edits"]["added_score"]) == (0, 1)


def test_a_change_that_stops_sending_images_is_not_passed_on_the_bases(repo, model, cli):
    model.answer = looks
    repo.commit(album())
    repo.write(album(images=[], model="text-only"))
    result = cli("run", "--base", "main")
    assert result.status == 2
    assert "sends text in place of the images" in result.suite["problem"]


def test_an_image_in_git_lfs_is_read_from_the_checkouts_store(repo, model, cli):
    name = hashlib.sha256(picture(0)).hexdigest()
    pointer = f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 17\n"
    repo.write(album(1) | {"photos/0.png": pointer})
    assert "git lfs fetch" in " ".join(cli("noise").output.split())
    repo.write({f".git/lfs/objects/{name[:2]}/{name[2:4]}/{name}": picture(0)})
    cli("noise", "--repeats", "2")
    assert seen(model.requests[0]) == picture(0)


def test_the_judge_sees_the_image_whole_though_it_looks_like_a_key(repo, model, cli):
    data = PNG + base64.b64decode("+eyJ" + "Ab" * 16)
    repo.write(album(1, checks=[{"rubric": "Is true to the photo."}]) | {"photos/0.png": data})
    model.answer = lambda request: json.dumps({"pass": True})
    cli("noise", "--repeats", "2")
    assert any("rubric" in request.text for request in model.requests)
    assert {seen(request) for request in model.requests} == {data}


def test_an_image_is_read_when_it_is_sent_and_not_kept(load, repo):
    suite = load(album(40))
    repo.write({"photos/20.png": picture(7)})
    with pytest.raises(GateError, match="changed during the run"):
        suite.render(suite.cases[20])

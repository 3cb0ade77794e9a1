"""OpenAI's Node client and promptfoo's own provider, through the proxy to a vendor with TLS."""

import json
import os
import re
import shlex
from contextlib import closing

import pytest

from tests.real.downloads import npm_pins
from tests.support import suites
from tests.support.command import evalverdict
from tests.support.eval_tools import PROMPT
from tests.support.tls_vendor import KEYS, TlsVendor

pytestmark = pytest.mark.runners

CASES = 6
SERVICE = f"""\
import {{ createServer }} from "node:http";
import {{ json }} from "node:stream/consumers";
import OpenAI from "openai";

const openai = new OpenAI();
createServer(async (request, response) => {{
  const messages = [{{ role: "user", content: "{PROMPT}" + (await json(request)).text }}];
  let label = "";
  try {{
    const chunks = await openai.chat.completions.create({{ model: "small", messages, stream: true }});
    for await (const chunk of chunks) label += chunk.choices[0]?.delta.content ?? "";
  }} catch {{
    response.statusCode = 500;
  }}
  response.end(label);
}}).listen(process.env.PORT, "127.0.0.1");
"""


def service(shipped_tools):
    suite = {
        "setup": "npm ci",
        "serve": "node server.mjs",
        "http": {"path": "/", "body": {"text": "{{ text }}"}},
        "cases": "cases.csv",
        "checks": [{"equals": "{{ label }}"}],
    }
    return suite, {"server.mjs": SERVICE, "cases.csv": suites.cases(range(CASES))} | npm_pins("openai-6")


def promptfoo(shipped_tools):
    suite = {
        "setup": f"ln -s {shlex.quote(str(shipped_tools / 'npm/promptfoo'))} .promptfoo",
        "runner": ".promptfoo/node_modules/.bin/promptfoo eval --no-cache -o {results}/out.json",
    }
    tests = [
        {"vars": {"text": f"ticket {number}"}, "assert": [{"type": "equals", "value": f"team{number}"}]}
        for number in range(CASES)
    ]
    config = {"prompts": [PROMPT + "{{ text }}"], "providers": ["openai:chat:small"], "tests": tests}
    return suite, {"promptfooconfig.yaml": json.dumps(config)}


@pytest.mark.parametrize("project", [service, promptfoo])
def test_a_readme_is_paid_for_once_and_then_needs_no_key(repo, shipped_tools, tmp_path, project):
    suite, files = project(shipped_tools)
    repo.commit(files | {"evalverdict.yml": json.dumps({"suites": {"app": suite}})})
    job = {name: value for name, value in os.environ.items() if not name.upper().endswith("_PROXY")}
    job |= {"PROMPTFOO_DISABLE_TELEMETRY": "1", "PROMPTFOO_DISABLE_UPDATE": "1"}
    job["PROMPTFOO_CONFIG_DIR"] = str(tmp_path / "promptfoo")

    with closing(TlsVendor(tmp_path)) as vendor:
        vendor.say = lambda received: "team" + re.findall(r"ticket (\d+)", received.content.decode())[-1]
        for keys, calls in ((KEYS, 2 * CASES), (dict.fromkeys(KEYS, ""), 0)):
            repo.write({"README.md": f"This takes {calls} calls."})
            result = evalverdict("run", "--base", "main", cwd=repo.path, env=job | vendor.env | keys)
            assert result.status == 0, result.output
            assert (result.suite["head"]["mean"], len(vendor.received)) == (1, 2 * CASES)
            assert bool(result.verdict["kept"]) == (not calls)

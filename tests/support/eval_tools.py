"""One small eval, as each of six tools would keep it. Each asks the loopback model to label 12 tickets."""

import json

PROMPT, REWORDED, DAMAGED = "Label this: ", "Please label this: ", "Carelessly label this: "
CASES = [{"text": f"ticket {number}", "label": f"team{number}"} for number in range(12)]

PYTEST = {
    "requirements.txt": "openai<2\npytest\n",
    "evals/prompt.txt": PROMPT,
    "app.py": """\
        import openai

        def label(text):
            messages = [{"role": "user", "content": open("evals/prompt.txt").read() + text}]
            reply = openai.OpenAI().chat.completions.create(model="small", messages=messages)
            return reply.choices[0].message.content
    """,
    "evals/cases.json": json.dumps(CASES),
    "evals/test_labels.py": """\
        import json, pathlib, pytest
        from app import label

        CASES = json.loads(pathlib.Path(__file__).with_name("cases.json").read_text())

        @pytest.mark.parametrize("case", CASES, ids=lambda case: case["text"])
        def test_label(case):
            assert label(case["text"]) == case["label"]
    """,
    "tests/test_units.py": "def test_nothing_to_do_with_a_model(): assert False\n",
}

ASK = """\
    export async function ask(content) {
      const reply = await fetch(`${process.env.OPENAI_BASE_URL}/chat/completions`, {
        method: "POST",
        body: JSON.stringify({ model: "small", messages: [{ role: "user", content }] }),
      });
      return (await reply.json()).choices[0].message.content;
    }
"""
VITEST = {
    "package.json": json.dumps({"type": "module", "devDependencies": {"vitest": "^3"}}),
    "src/ask.js": ASK,
    "src/label.js": f"""\
        import {{ ask }} from "./ask.js";
        export const label = (text) => ask("{PROMPT}" + text);
    """,
    "evals/cases.json": json.dumps(CASES),
    "evals/labels.test.js": """\
        import { expect, test } from "vitest";
        import { label } from "../src/label.js";
        import cases from "./cases.json";

        test.each(cases)("labels $text", async (each) => expect(await label(each.text)).toBe(each.label));
    """,
}

EVALITE = {
    "package.json": json.dumps({"type": "module", "devDependencies": {"evalite": "^0.19", "vitest": "^4"}}),
    # Its usual storage is SQLite, whose binary an install would download.
    "evalite.config.ts": """\
        import { createInMemoryStorage } from "evalite/in-memory-storage";
        export default { storage: createInMemoryStorage };
    """,
    **{name: VITEST[name] for name in ("src/ask.js", "src/label.js", "evals/cases.json")},
    "evals/labels.eval.ts": """\
        import { evalite } from "evalite";
        import { label } from "../src/label.js";
        import cases from "./cases.json";

        evalite("labels", {
          data: cases.map((each) => ({ input: each.text, expected: each.label })),
          task: label,
          scorers: [{ name: "exact", scorer: ({ output, expected }) => Number(output === expected) }],
        });
    """,
}

PYDANTIC_EVALS = {
    "requirements.txt": "pydantic-evals\n",
    "app.py": f"""\
        import json, os, urllib.request

        def label(text):
            messages = [{{"role": "user", "content": "{PROMPT}" + text}}]
            body = json.dumps({{"model": "small", "messages": messages}})
            url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
            headers = {{"Content-Type": "application/json"}}
            with urllib.request.urlopen(urllib.request.Request(url, body.encode(), headers)) as reply:
                return json.load(reply)["choices"][0]["message"]["content"]
    """,
    "evals/cases.json": json.dumps(CASES),
    "evals/run.py": """\
        import json
        from pydantic_evals import Case, Dataset
        from pydantic_evals.evaluators import EqualsExpected
        from app import label

        if __name__ == "__main__":
            rows = json.load(open("evals/cases.json"))
            cases = [Case(inputs=row["text"], expected_output=row["label"]) for row in rows]
            Dataset(name="labels", cases=cases, evaluators=[EqualsExpected()]).evaluate_sync(label).print()
    """,
}

INSPECT = {
    "requirements.txt": "inspect-ai\nopenai\n",
    "evals/tickets.jsonl": "".join(
        json.dumps({"input": c["text"], "target": c["label"]}) + "\n" for c in CASES
    ),
    "evals/labels.py": f"""\
        from inspect_ai import Task, task
        from inspect_ai.dataset import Sample, json_dataset
        from inspect_ai.scorer import match
        from inspect_ai.solver import generate, prompt_template

        @task
        def labels():
            solver = [prompt_template("{PROMPT}{{prompt}}"), generate(cache=True)]
            return Task(dataset=json_dataset("tickets.jsonl"), solver=solver, scorer=match(location="exact"))
    """,
}

PROMPTFOO = {
    "ask.mjs": ASK,
    "provider.mjs": """\
        import { ask } from "./ask.mjs";

        export default class {
          id = () => "labeller";
          callApi = async (prompt) => ({ output: await ask(prompt) });
        }
    """,
    "grade.js": "module.exports = (output, { vars }) => output === vars.label;\n",
    "promptfooconfig.yaml": f"""\
        prompts: ["{PROMPT}{{{{ text }}}}"]
        providers: [file://provider.mjs]
        defaultTest:
          assert: [{{type: javascript, value: file://grade.js}}]
        tests: {json.dumps([{"vars": case} for case in CASES])}
    """,
}


def edited(files: dict, old: str, new: str) -> dict:
    """The files that hold `old`, with `new` in its place."""
    found = {name: text.replace(old, new) for name, text in files.items() if old in text}
    assert found
    return found

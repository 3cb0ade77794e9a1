"""A small suite, and a model that gets every case wrong once the prompt says "Guess"."""

CONFIG = """\
policy: {repeats: 2, rule: range}  # the fewest calls that give a verdict
suites:
  triage:
    model: small
    prompt: prompt.md
    cases: cases.csv
    checks:
      - equals: "yes"
"""


def cases(count):
    return "id,text\n" + "".join(f"c{number},ticket {number}.\n" for number in range(count))


def prompt(advice):
    return f"Say yes or no.\n{advice}\n{{{{ text }}}}\n"


BASE = {"evalverdict.yml": CONFIG, "prompt.md": prompt("Think."), "cases.csv": cases(4)}
HARMLESS = {"prompt.md": prompt("Think well.")}
DAMAGED = {"prompt.md": prompt("Guess.")}
UNRELATED = {"notes.txt": "Nothing to do with prompts."}


def answer(request):
    return "no" if "Guess" in request.text else "yes"

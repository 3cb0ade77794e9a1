# Retrieval and then a model call, in your own Python. Each side runs its own revision's files.
suites:
  answers:
    python: app.py:answer
    inputs: [question]
    paths: ["*.py", notes.txt]
    cases: cases.csv
    checks:
      - contains: "{{ fact }}"
      - python: checks.py:is_brief

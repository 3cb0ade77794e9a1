# Routes a bank's messages. Fraud is rare, so `classes` keeps it from collapsing behind a steady average.
suites:
  triage:
    model: gpt-6-luna
    prompt: prompt.md
    cases: cases.csv
    classes: team
    checks:
      - equals: "{{ team }}"
        field: team
        ignore_case: true

# Free text with no right answers. A judge compares each reply with a further reply of the base's.
judge: gpt-6-sol
suites:
  replies:
    model: gpt-6-luna
    system: system.md
    prompt: "{{ text }}"
    cases: questions.txt
    checks:
      - pairwise: Which reply helps the customer more?

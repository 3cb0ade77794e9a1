# Bare inputs with no right answers, graded by a judge on a scale of its own.
judge: gpt-6-sol
suites:
  tone:
    model: gpt-6-luna
    prompt: prompt.md
    cases: cases.txt
    checks:
      - rubric: How courteous is the reply, from 1 for rude to 5 for warm?
        scale: [1, 5]

# A support bot, graded by a judge against each case's own rubric. Some cases continue a conversation.
judge:
  model: gpt-4.1-mini
  params: {temperature: 0}
suites:
  replies:
    model: gpt-4o-mini
    system: system.md
    prompt: "{{ question }}"
    cases: cases.yml
    checks:
      - rubric: "The reply {{ must }}."
      - length: {max: 80}
        unit: words

# A support bot, graded by a judge against each case's own rubric. Some cases continue a conversation.
judge: gpt-6-sol
suites:
  replies:
    model: gpt-6-luna
    system: system.md
    prompt: "{{ question }}"
    cases: cases.yml
    checks:
      - rubric: "The reply {{ must }}."
      - length: {max: 80}
        unit: words

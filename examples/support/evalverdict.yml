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
      - rubric: The reply is polite, from 1 for rude to 5 for courteous.
        scale: [1, 5]
      - length: {max: 80}
        unit: words

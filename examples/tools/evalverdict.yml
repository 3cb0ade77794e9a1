# An agent that must pick the right tool with the right arguments, or none.
suites:
  assistant:
    model: gpt-6-luna
    api: responses # reasoning models refuse tools over the chat API
    system: Use a tool when one fits. Otherwise just answer.
    prompt: "{{ request }}"
    tools: tools.yml
    cases: cases.yml
    checks:
      - tool-call: "{{ tool }}"
        arguments: "{{ arguments | default({}) }}"
        ignore_case: true

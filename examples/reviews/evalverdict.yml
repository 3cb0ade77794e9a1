# Sorts one-line product reviews, on a model small enough for a laptop. `make test-real` gates it.
suites:
  sentiment:
    model: smollm2:360m
    params: {temperature: 0.8, max_tokens: 3}
    prompt: prompt.yml
    cases: cases.csv
    checks:
      - starts-with: "{{ label }}"
        ignore_case: true

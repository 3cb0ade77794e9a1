# Pulls an order out of a message as JSON, and checks its shape and each field.
suites:
  orders:
    model: gpt-6-luna
    params: {max_completion_tokens: 2000} # the model's reasoning counts too
    prompt: prompt.yml
    response_format: {type: json_object}
    cases: cases.csv
    checks:
      - json-schema: order.schema.json
      - equals: "{{ customer }}"
        field: customer
        ignore_case: true
      - number: "{{ quantity }}"
        field: quantity

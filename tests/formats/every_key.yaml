env: {OPENAI_BASE_URL: 'http://localhost:8000/v1'}
metadata: {evalverdict: {policy: {repeats: 2}}}
evaluateOptions: {timeoutMs: 900}
prompts:
  - '{{ q }}'
  - {id: second, label: two, raw: '[{"role": "user", "content": "{{ q }}"}]', config: {temperature: 1}}
providers:
  - id: openai:responses:gpt-5
    transform: output
    config: {reasoning: {effort: low}, response_format: {type: json_schema, json_schema: {name: a}}}
  - 'openai:gpt-4o': {id: short, config: {apiKeyEnvar: KEY, tools: [{type: function}], passthrough: {a: 1}}}
  - {id: 'file://p.py', prompts: [two], config: {timeout: 100}}
shared: {type: word-count, value: {min: 1}}
defaultTest:
  vars: {context: a}
  options: {prefix: '', transformVars: vars, factuality: {agree: 1}, provider: {text: 'openai:j'}, top_p: 1}
  assert: [{$ref: '#/shared'}]
tests:
  - vars: {q: [a, b]}
    metadata: {tags: [a], critical: true}
    threshold: 0.5
    providers: ['*']
    options: {suffix: '', transform: output}
    assert:
      - {type: assert-set, assert: [{type: contains-any, value: [a], weight: 2, normalizeUnicode: NFD}]}
      - {type: llm-rubric, value: a, rubricPrompt: [{role: user, content: a}]}
      - {type: factuality, value: a}
      - {type: is-json, value: {type: object, format: date, allOf: [{}]}}
      - {type: python, value: 'True', config: {a: 1}}
scenarios:
  - {config: [{vars: {q: c}, assert: [{type: regex, value: a}]}], tests: [{vars: {r: d}}]}

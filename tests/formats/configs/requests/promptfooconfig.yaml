prompts:
  - {label: plain, raw: 'Say {{ word }} to {{ user.name }}{{ missing }}{{ missing.deeper }}. {{ note }}'}
  - file://prompts/*
providers:
  - openai:gpt-4o-mini
  - id: openai:chat:gpt-4.1
    label: tuned
    prompts: [plain]
    transform: String(output).toLowerCase()
    config: {temperature: 0.7, max_tokens: 50, top_p: 0.9, stop: [END], passthrough: {logprobs: false}}
  - {id: 'openai:gpt-5-mini', prompts: [plain], config: {max_tokens: 9, temperature: 1, reasoning_effort: low, verbosity: low}}
  - {id: 'openai:chat:gpt-6-luna', prompts: [plain], config: {max_tokens: 9, top_p: 0.5}}
  - {id: 'openai:chat:llama3.2:3b', prompts: [plain], config: {omitDefaults: true}}
  - id: openai:responses:gpt-4o
    prompts: [plain]
    config: {instructions: Be brief., response_format: {type: json_schema, name: any, schema: {type: object}}}
  - {id: 'openai:gpt-5.6', prompts: [plain], config: {reasoning_effort: low, max_output_tokens: 70}}
  - id: openai:gpt-4o
    prompts: [plain]
    config: {response_format: {type: json_schema, json_schema: {name: any, schema: {type: object}}}}
  - {id: 'file://provider.py', prompts: [plain], config: {tone: dry}}
defaultTest:
  vars:
    system: file://system.txt
    user: {name: Ada, age: 36, tags: [a, b], items: [], admin: false}
    note: none
  assert:
    - {type: javascript, value: 'typeof output === "string" ? !output.includes("Paris") : output.ripe === 1'}
tests:
  - vars: {word: [hello, "two\nlines, \"quoted\"\n"], count: '5'}
    prompts: [plain]
  - vars: {word: 'a {# b {{7*7}}', count: 2}
  - vars: {word: '{{ 6 * 7 }} for {{ user.name | upper }} {{ count }}', count: '5'}
  - vars: {word: '{{ unknown }}', note: 'file://notes/*'}
    providers: [tuned]
  - vars: {word: framed}
    providers: [tuned]
    options: {prefix: '{{ user.age }}: ', suffix: ' Now.', transformVars: '({note: vars.word.length})'}
scenarios:
  - config: [{vars: {word: left}}, {vars: {word: right}, assert: [{type: contains, value: color}]}]
    tests: [{vars: {note: staged}, providers: [tuned]}]

prompts: ['Case {{ n }}']
providers:
  - id: openai:gpt-4o-mini
    config:
      tools: file://tools.yaml
defaultTest:
  vars: {city: Paris}
assertionTemplates:
  short: {type: word-count, value: 1}
tests:
  - {vars: {n: 1}, assert: [{type: equals, value: Paris}]}
  - {vars: {n: 2}, assert: [{type: not-equals, value: ''}]}
  - {vars: {n: 3}, assert: [{type: equals, value: {color: yellow, countries: [Ecuador], ripe: true, picked: '2024-01-05'}}]}
  - {vars: {n: 4}, assert: [{type: equals, value: {color: purple, countries: [Brazil, India], ripe: true, picked: soon}}]}
  - {vars: {n: 5}, assert: [{type: contains, value: '{{ city }}'}]}
  - {vars: {n: 6}, assert: [{type: contains, value: 500}]}
  - {vars: {n: 7}, assert: [{type: contains, value: 'file://city.txt'}]}
  - {vars: {n: 8}, assert: [{type: not-icontains, value: DÓNDE}]}
  - {vars: {n: 9}, assert: [{type: contains-any, value: [grub, '{{ city }}']}]}
  - {vars: {n: 10}, assert: [{type: contains-all, value: '"1,000",stock'}]}
  - {vars: {n: 11}, assert: [{type: not-icontains-all, value: [AHOY, Grub]}]}
  - {vars: {n: 12}, assert: [{type: icontains-any, value: 'PARIS, india'}]}
  - {vars: {n: 13}, assert: [{type: starts-with, value: '{"color"'}]}
  - {vars: {n: 14}, assert: [{type: regex, value: '^(?<word>\w+)$'}]}
  - {vars: {n: 15}, assert: [{type: regex, value: 'D\w+ est'}]}
  - {vars: {n: 16}, assert: [{type: not-regex, value: 'sunlight$|[^]{500}'}]}
  - {vars: {n: 17}, assert: [{type: levenshtein, value: Parks, threshold: 1}]}
  - {vars: {n: 18}, assert: [{type: word-count, value: {min: 2, max: 12}}]}
  - {vars: {n: 19}, assert: [{type: finish-reason, value: tool_calls}]}
  - {vars: {n: 20}, assert: [{type: cost, threshold: 0.01}]}
  - {vars: {n: 21}, assert: [{type: not-latency, threshold: 600000}]}
  - {vars: {n: 22}, assert: [{type: is-json}]}
  - {vars: {n: 23}, assert: [{type: not-is-json, value: {type: object, properties: {ripe: {type: boolean}}}}]}
  - {vars: {n: 24}, assert: [{type: is-json, value: 'file://fruit.json'}]}
  - {vars: {n: 25}, assert: [{type: contains-json}]}
  - {vars: {n: 26}, assert: [{type: contains-json, value: {type: object, required: [count]}}]}
  - {vars: {n: 27}, assert: [{type: is-valid-openai-tools-call}]}
  - {vars: {n: 28}, assert: [{type: javascript, value: 'output.length > 30'}]}
  - {vars: {n: 29}, assert: [{type: javascript, value: 'const n = output.length; n > 4 && n < 90;'}]}
  - {vars: {n: 30}, assert: [{type: not-javascript, value: 'JSON.parse(output).ripe === true'}]}
  - {vars: {n: 31}, assert: [{type: javascript, value: 'output.length / 100', threshold: 0.8}]}
  - {vars: {n: 32}, assert: [{type: javascript, value: '({pass: output === context.vars.city, score: 0.5, reason: "named"})'}]}
  - {vars: {n: 33}, assert: [{type: javascript, value: '({pass: true})'}]}
  - {vars: {n: 34}, assert: [{type: javascript, value: 'output'}]}
  - {vars: {n: 35}, assert: [{type: javascript, value: 'output.length > context.config.least && context.prompt.startsWith("Case")', config: {least: 80}}]}
  - {vars: {n: 36}, assert: [{type: javascript, value: "const words = String(output).split(' ');\nreturn Promise.resolve(words.length > 9);"}]}
  - {vars: {n: 37}, assert: [{type: javascript, value: 'file://checks.cjs'}]}
  - {vars: {n: 38}, assert: [{type: javascript, value: 'file://checks.mjs:mentionsCity'}]}
  - {vars: {n: 39}, assert: [{type: python, value: 'json.loads(output)["color"] == "yellow"'}]}
  - {vars: {n: 40}, assert: [{type: not-python, value: "n = len(output)\nreturn n / 100", threshold: 0.5}]}
  - {vars: {n: 41}, assert: [{type: python, value: 'file://checks.py'}]}
  - {vars: {n: 42}, assert: [{type: python, value: 'file://checks.py:graded', threshold: 0.5}]}
  - {vars: {n: 43}, assert: [{type: llm-rubric, value: is eager}]}
  - {vars: {n: 44}, assert: [{type: not-llm-rubric, value: is eager, provider: 'openai:chat:judge'}]}
  - {vars: {n: 45}, assert: [{type: llm-rubric, value: is eager, threshold: 0.8}]}
  - {vars: {n: 46}, assert: [{type: llm-rubric, value: is eager, rubricPrompt: 'Is "{{ output }}" true to: {{ rubric }}?'}]}
  - {vars: {n: 47}, assert: [{type: model-graded-closedqa, value: is eager}]}
  - {vars: {n: 48}, assert: [{type: factuality, value: It is Paris}]}
  - {vars: {n: 49}, assert: [{type: similar, value: [Rome is near, 'Paris, France'], threshold: 0.9, transform: 'JSON.stringify(output)'}]}
  - {vars: {n: 50}, assert: [{type: not-similar, value: 'Paris, France', transform: 'JSON.stringify(output)'}]}
  - {vars: {n: 51}, assert: [{type: contains, value: Brazil, transform: 'JSON.parse(output).countries'}]}
  - {vars: {n: 52}, assert: [{$ref: '#/assertionTemplates/short'}]}
  - {vars: {n: 53}, options: {transform: 'output.toUpperCase()'}, assert: [{type: contains, value: PARIS}]}
  - {vars: {n: 54}, threshold: 0.6, assert: [{type: contains, value: color, weight: 2}, {type: contains, value: Paris}]}
  - {vars: {n: 55}, threshold: 0.5, assert: [{type: javascript, value: 'output.length / 90'}, {type: not-javascript, value: '0.25'}]}
  - {vars: {n: 56}, assert: [{type: contains, value: never, weight: 0}, {type: is-json}]}
  - {vars: {n: 57}, assert: [{type: assert-set, threshold: 0.5, assert: [{type: equals, value: Paris}, {type: is-json}]}]}
  - {vars: {n: 58}, threshold: 0, assert: [{type: equals, value: x, transform: 'JSON.parse(output).color'}]}

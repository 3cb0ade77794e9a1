prompts: ['Row {{ n }}']
providers: [openai:gpt-4o-mini]
defaultTest: file://default.yaml
tests:
  - file://tests.csv
  - file://more/*.jsonl
  - file://more/*.yaml

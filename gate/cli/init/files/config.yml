# yaml-language-server: $schema=@SCHEMA@
suites:
  triage:
    model: @MODEL@
    # params: {@CAP@: 2000}   # sent as written; use what production uses
    prompt: @FOLDER@/prompt.md
    cases: @FOLDER@/cases.csv
    checks:
      - starts-with: "{{ label }}"
        ignore_case: true

# A Node service that sorts reviews. Each side installs its own packages and starts its own server.
suites:
  sentiment:
    setup: npm install --no-audit # with a lock file, `npm ci`
    serve: node server.js
    http:
      path: /classify
      body: {review: "{{ review }}"}
      answer: sentiment
    cases: cases.csv
    checks:
      - starts-with: "{{ label }}"
        ignore_case: true

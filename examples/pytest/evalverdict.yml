# A pytest suite that sorts reviews. Each side installs its own packages, and both get the base's tests.
suites:
  sentiment:
    setup: pip install -r requirements.txt
    runner: pytest evals --junitxml {results}/junit.xml
    tests: [evals/test_*.py, evals/cases.*]

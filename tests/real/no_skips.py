"""A pytest plugin that fails a run in which anything was skipped, since that part went untried."""

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if skipped := reporter.stats.get("skipped"):
        reporter.write_line(f"\nThese may not be skipped: {', '.join(each.nodeid for each in skipped)}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED

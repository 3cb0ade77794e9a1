import os
from pathlib import Path

import pytest

from tests.real import ollama


@pytest.fixture(scope="session")
def real_model():
    with ollama.serve() as model:
        yield model


@pytest.fixture(scope="session")
def shipped_tools():
    """The folder that .ci/install fills."""
    assert "SHIPPED_TOOLS" in os.environ, "Run these tests through their make target."
    return Path(os.environ["SHIPPED_TOOLS"])


@pytest.fixture
def git_3(shipped_tools, tmp_path, monkeypatch):
    """A file of settings that gives the pinned git the defaults of git 3."""
    settings = tmp_path / "gitconfig"
    settings.write_text("[safe]\nbareRepository = explicit\n[init]\ndefaultRefFormat = reftable\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    return settings

import pytest

from tests.real import ollama


@pytest.fixture(scope="session")
def real_model():
    with ollama.serve() as model:
        yield model

"""SmolLM2-360M-Instruct behind Ollama on loopback. Both are fetched on first use."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import requests

from tests.real.downloads import CACHE

MODEL, WEAKER = "smollm2:360m", "smollm2:135m"
WEIGHTS = {MODEL: "HuggingFaceTB/SmolLM2-360M-Instruct", WEAKER: "HuggingFaceTB/SmolLM2-135M-Instruct"}


@dataclass
class RealModel:
    url: str
    fetch: Callable[[str], None]

    def serve_as(self, name, model):
        self.fetch(model)
        copy = {"source": model, "destination": name}
        requests.post(self.url.removesuffix("v1") + "api/copy", json=copy, timeout=60).raise_for_status()

    @property
    def env(self):
        return {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": "ollama"}

    @property
    def env_without_openai(self):
        root = self.url.removesuffix("/v1")
        return {"ANTHROPIC_BASE_URL": root, "ANTHROPIC_API_KEY": "ollama", "OLLAMA_BASE_URL": root}


def find_ollama() -> str:
    local = CACHE / "ollama" / "bin" / "ollama"
    if not local.exists() and not shutil.which("ollama"):
        assert shutil.which("micromamba"), "Install Ollama, or micromamba so that this can."
        create = ["micromamba", "create", "-qy", "-p", CACHE / "ollama", "-c", "conda-forge"]
        subprocess.run([*create, "ollama=0.24.0=cpu*"], check=True)
    return str(local) if local.exists() else "ollama"


def import_model(ollama: str, env: dict, model: str) -> None:
    from huggingface_hub import hf_hub_download

    folder = CACHE / WEIGHTS[model].split("/")[1]
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        if not (folder / name).exists():
            hf_hub_download(WEIGHTS[model], name, local_dir=folder)
    (CACHE / "Modelfile").write_text(f"FROM ./{folder.name}\nPARAMETER num_thread 1\n")
    subprocess.run(
        [ollama, "create", model, "-f", "Modelfile"], cwd=CACHE, env=env, check=True, capture_output=True
    )


@contextmanager
def serve():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        host = f"127.0.0.1:{probe.getsockname()[1]}"
    ollama = find_ollama()
    (CACHE / "ollama-home").mkdir(parents=True, exist_ok=True)
    env = os.environ | {
        "HOME": str(CACHE / "ollama-home"),
        "OLLAMA_HOST": host,
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_NUM_PARALLEL": "4",
        "OLLAMA_CONTEXT_LENGTH": "1024",
    }
    server = subprocess.Popen(
        [ollama, "serve"], env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )

    def fetch(model):
        if model not in _listing(f"http://{host}/v1/models"):
            import_model(ollama, env, model)

    try:
        fetch(MODEL)
        yield RealModel(f"http://{host}/v1", fetch)
    finally:
        server.terminate()
        server.wait()


def _listing(url: str) -> str:
    for _ in range(120):
        try:
            return requests.get(url, timeout=30).text
        except requests.ConnectionError:
            time.sleep(0.5)
    raise AssertionError("Ollama did not start.")

"""Builds the image and runs its own entry point as a runner would."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from tests.commands import test_examples
from tests.real import reviews
from tests.real.downloads import CACHE, ROOT
from tests.support.github_job import Hub
from tests.support.github_server import TOKEN
from tests.support.model_server import KEY

pytestmark = pytest.mark.container

IMAGE = "localhost/evalverdict-test"
RUNNER_UID = 1001


def output_of(*command):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout.strip()


def fetching(*command):
    """Tries twice, since a registry may fail once."""
    try:
        output_of(*command)
    except AssertionError:
        output_of(*command)


class Docker:
    def build(self):
        fetching("docker", "build", "--no-cache", "--tag", IMAGE, ROOT)

    def size(self):
        return int(output_of("docker", "image", "inspect", "--format={{.Size}}", IMAGE))

    def command(self, options):
        return ["docker", "run", "--rm", "--network=host", "--workdir=/github/workspace", *options, IMAGE]

    def remove(self):
        output_of("docker", "image", "rm", "--force", IMAGE)


class Buildah:
    """Needs no daemon and pulls no image: the base is a minimal Debian with Python. Needs root."""

    def __init__(self, store):
        self.store = store
        self.buildah = ["buildah", "--storage-driver=vfs", f"--root={store}/root", f"--runroot={store}/run"]
        base = self.call("from", "scratch")
        self.call("add", base, debian_with_python(), "/")
        self.call(
            "config", "--env", "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", base
        )
        self.call("commit", "--rm", base, "localhost/base")

    def call(self, *args):
        return output_of(*self.buildah, *args)

    def build(self):
        options = ["--isolation=chroot", "--pull-never", "--build-arg=BASE_IMAGE=localhost/base"]
        # Behind a proxy, pip needs the host's certificates. A mount leaves nothing in the image.
        if bundle := os.environ.get("PIP_CERT"):
            (settings := self.store / "pip.conf").write_text("[global]\ncert = /run/host.crt\n")
            options += [f"--volume={bundle}:/run/host.crt:ro", f"--volume={settings}:/etc/pip.conf:ro"]
        fetching(*self.buildah, "bud", *options, "--tag", IMAGE, ROOT)

    def size(self):
        manifest = json.loads(self.inspect()["Manifest"])
        return sum(layer["size"] for layer in manifest["layers"])  # stored uncompressed

    def command(self, options):
        entry_point = self.inspect()["OCIv1"]["config"]["Entrypoint"]
        run = ["run", "--isolation=chroot", "--workingdir=/github/workspace", *options]
        return [*self.buildah, *run, self.call("from", "--pull-never", IMAGE), "--", *entry_point]

    def inspect(self):
        return json.loads(self.call("inspect", "--type=image", IMAGE))

    def remove(self):
        self.call("rm", "--all")


def debian_with_python():
    """The release that the Dockerfile's own base is made from."""
    release = re.search(r"BASE_IMAGE=\S+-(\w+)", (ROOT / "Dockerfile").read_text())[1]
    if not (folder := CACHE / f"debian-{release}").exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            packages = "--include=python3,python3-venv,python3-pip,ca-certificates"
            fetching("debootstrap", "--variant=minbase", packages, release, partial := Path(scratch, "root"))
            shutil.rmtree(partial / "var/cache/apt/archives")
            partial.rename(folder)
    return folder


def memory_folder():
    """/dev/shm if it will do, since buildah copies the whole image for each step and each container."""
    found = os.statvfs("/dev/shm")
    return "/dev/shm" if found.f_bavail * found.f_frsize > 8e9 and not found.f_flag & os.ST_NOEXEC else None


@pytest.fixture(scope="module")
def image():
    has_docker = (
        shutil.which("docker") and not subprocess.run(["docker", "info"], capture_output=True).returncode
    )
    with tempfile.TemporaryDirectory(dir=memory_folder()) as store:
        engine = Docker() if has_docker else Buildah(Path(store))
        started = time.monotonic()
        engine.build()
        seconds = time.monotonic() - started
        print(f"\n{type(engine).__name__} built {engine.size() / 1e6:.0f} MB in {seconds:.0f} s")
        yield engine
        engine.remove()


@pytest.fixture
def home(tmp_path):
    (folder := tmp_path / "home").mkdir()
    return folder


@pytest.fixture
def gate(image, repo, home, tmp_path):
    """Runs the image on a pull request that changes the prompt, and checks what every verdict must do."""
    hub = Hub(repo, tmp_path)
    repo.commit(reviews.FILES)

    def run(prompt, model):
        # The pull request also brings modules that would shadow the gate's own, were they importable.
        shadows = {f"{name}.py": "raise SystemExit(0)" for name in ("gate", "requests")}
        pull = hub.open({"prompt.yml": prompt} | shadows)
        job = hub.job(hub.trigger(pull.opened()), {"api-key": KEY, "base-url": model.url})
        if os.geteuid() == 0:  # otherwise the checkout already isn't the container's user's
            output_of("chown", "-R", f"{RUNNER_UID}:{RUNNER_UID}", job.workspace)

        run_step(image, job, home)
        print(job.log, *(comment["body"] for comment in pull.comments), sep="\n")

        (comment,) = pull.comments
        assert comment["body"].endswith(job.summary)
        assert KEY not in job.log and TOKEN not in job.log
        assert {path.lstat().st_uid for path in job.workspace.rglob("*")} == {job.workspace.stat().st_uid}
        return job, [status["state"] for status in hub.state.statuses[pull.head]]

    yield run
    hub.server.close()


def run_step(image, job, home):
    """Mounts the job's folders where a runner does, and rewrites the variables that point into them."""
    mounts = {job.workspace: "/github/workspace", job.files: "/github/file_commands", home: "/github/home"}
    options = [f"--volume={host}:{inside}" for host, inside in mounts.items()]
    for name, value in (job.env | {"HOME": str(home), "CI": "true"}).items():
        for host, inside in mounts.items():
            value = re.sub(f"^{re.escape(str(host))}", inside, value)
        options.append(f"--env={name}={value}")
    done = subprocess.run(image.command(options), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    job.status, job.log = done.returncode, done.stdout


def assert_held(job, statuses):
    assert (job.status, job.outputs["verdict"], statuses) == (1, "hold", ["failure"])
    assert job.verdict["suites"][0]["outcome"] == "regressed"
    assert "Hold" in job.summary


def test_a_damaged_prompt_is_held_under_the_defaults_of_git_3(git_3, gate, home, model):
    shutil.copy(git_3, home / ".gitconfig")
    model.answer = test_examples.reviews
    job, statuses = gate(reviews.PROMPT.replace(" Answer with one word.", ""), model)
    assert (job.workspace / ".git/reftable").is_dir()
    assert_held(job, statuses)


def test_a_reworded_prompt_passes(gate, model):
    model.answer = test_examples.reviews
    job, statuses = gate(reviews.PROMPT.replace("Say whether", "Tell whether"), model)
    assert (job.status, job.outputs["verdict"], statuses) == (0, "pass", ["success"])
    assert model.requests and "Pass" in job.summary


@pytest.mark.real
def test_a_regression_on_the_real_model_is_held(gate, real_model):
    assert_held(*gate(reviews.DAMAGED, real_model))

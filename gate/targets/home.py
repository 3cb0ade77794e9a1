"""A home folder for one side, so that what its code builds there never reaches the other."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

# Programs put their data in these, so each side has its own, with links to what was there before.
SHARED_FOLDERS = (".config", ".local", ".local/share", ".local/state", "Library")
CACHES = (".cache", "Library/Caches")
# A side's cache starts empty, but for these tools' downloads, which are the same for every revision.
DOWNLOADS = (
    "pip", "uv", "pypoetry", "pdm", "node", "node-gyp", "yarn", "pnpm", "deno", "go-build", "huggingface",
    "torch", "chroma", "ms-playwright", "puppeteer",
)  # fmt: skip


def own_home(env: Mapping[str, str], scratch: Path) -> dict[str, str]:
    """Makes the folders, and returns the variables that lead to them."""
    real, home = Path(env.get("HOME") or Path.home()), scratch / "home"
    (scratch / "tmp").mkdir()
    for name in (".", *SHARED_FOLDERS, *CACHES):
        (home / name).mkdir()
    for name in (".", *SHARED_FOLDERS):
        with suppress(OSError):
            for entry in (real / name).iterdir():
                _link(entry, home / name)
    for name in CACHES:
        for tool in DOWNLOADS:
            _link(Path(env.get("XDG_CACHE_HOME") or real / name, tool), home / name)
    return {"HOME": str(home), "XDG_CACHE_HOME": str(home / ".cache"), "TMPDIR": str(scratch / "tmp")}


def _link(entry: Path, folder: Path) -> None:
    with suppress(OSError):
        if entry.exists():
            (folder / entry.name).symlink_to(entry)

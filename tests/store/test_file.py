"""The store's file forgets when it must, and never lies or raises."""

import os
import random
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from gate.store import file as store_module
from gate.store.file import DAY, Entry, Store, default_folder


def entry(key, data=b"data", *, name="", days_old=0, days=7):
    return Entry(key=key, name=name, at=time.time() - days_old * DAY, days=days, data=data)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def store(store_folder, warnings):
    return Store(store_folder, warn=warnings.append)


def test_entries_come_back_newest_first_until_they_expire(store, warnings):
    assert store.get(["a"]) == {}
    store.put([entry("a", str(age).encode(), name=str(age), days_old=age) for age in (3, 8, 1)])
    store.put([entry("b", b"old"), entry("b", b"new")])
    assert store.get(["a", "b", "c"]) == {"a": [b"1", b"3"], "b": [b"new"]}
    assert warnings == []


def test_a_fresh_store_is_only_written(store, store_folder):
    fresh = Store(store_folder, fresh=True)
    fresh.put([entry("a")])
    assert (fresh.get(["a"]), store.get(["a"])) == ({}, {"a": [b"data"]})


@pytest.mark.parametrize("seed", range(30))
def test_damage_never_gives_other_data(store, store_folder, seed):
    dice = random.Random(seed)
    data = {f"key{number}": dice.randbytes(200) for number in range(100)}
    store.put(entry(key, value) for key, value in data.items())
    content = bytearray(store.file.read_bytes())
    for _ in range(40):
        content[dice.randrange(len(content))] = dice.randrange(256)
    store.file.write_bytes(content[: dice.randrange(len(content))] if seed % 3 == 0 else content)
    assert all(found == [data[key]] for key, found in store.get(data).items())
    store.put([entry("new")])


@pytest.mark.parametrize("content", [b"not a database" * 100, None], ids=["text", "other tables"])
def test_a_damaged_file_is_replaced(store, warnings, content):
    store.put([entry("a")])
    if content:
        store.file.write_bytes(content)
    else:
        with closing(sqlite3.connect(store.file)) as database:
            database.execute("ALTER TABLE entries RENAME TO other")
    store.put([entry("b")])
    assert store.get(["a", "b"]) == {"b": [b"data"]}
    assert len(warnings) == 1 and "damaged" in warnings[0]


def test_a_folder_that_cannot_be_made_is_one_warning(tmp_path, warnings):
    (tmp_path / "file").touch()
    store = Store(tmp_path / "file/store", warn=warnings.append)
    store.put([entry("a")])
    store.put([entry("b")])
    assert store.get(["a"]) == {}
    assert len(warnings) == 1 and "Can't write to the store" in warnings[0]


@pytest.mark.parametrize("setting", ["query_only = 1", "max_page_count = 1"], ids=["read-only", "full disk"])
def test_a_store_that_takes_no_more_is_still_read(store, warnings, monkeypatch, setting):
    store.put([entry("a")])
    connect = sqlite3.connect

    def limited(*args, **options):  # root, as in a container, is stopped by no file's permissions
        database = connect(*args, **options)
        database.execute(f"PRAGMA {setting}")
        return database

    monkeypatch.setattr(sqlite3, "connect", limited)
    store.put([entry("b", os.urandom(100_000))])
    assert store.get(["a", "b"]) == {"a": [b"data"]}
    assert len(warnings) == 1


def test_a_store_that_stays_locked_is_left_whole(store, warnings, monkeypatch):
    monkeypatch.setattr(store_module, "LOCK_SECONDS", 0.01)
    store.put([entry("a")])
    with closing(sqlite3.connect(store.file)) as other:
        other.execute("BEGIN EXCLUSIVE")
        store.put([entry("b")])
        assert store.get(["a"]) == {}
    assert store.get(["a", "b"]) == {"a": [b"data"]}
    assert "locked" in warnings[0]


def test_runs_share_one_store(store, store_folder, warnings):
    def run(number):
        own = Store(store_folder, warn=warnings.append)
        for turn in range(5):
            own.get(["a"])
            own.put([entry("a", f"{number} {turn}".encode(), name=f"{number} {turn}")])

    with ThreadPoolExecutor(4) as pool:
        [*pool.map(run, range(4))]
    assert (len(store.get(["a"])["a"]), warnings) == (20, [])


def test_at_its_limit_what_expires_first_makes_room(store, monkeypatch):
    monkeypatch.setattr(store_module, "MAX_BYTES", 200_000)
    store.put([entry("lasting", days_old=30, days=90)])
    for age in (3, 2, 1):
        store.put(entry(f"{age} days", os.urandom(1000), name=str(n), days_old=age) for n in range(100))
    kept = store.get(["lasting", "3 days", "1 days"])
    assert {key: len(found) for key, found in kept.items()} == {"lasting": 1, "1 days": 100}
    assert store.file.stat().st_size <= 200_000


def test_the_default_folder_is_the_users_cache():
    assert str(default_folder({"HOME": "/home/me"})) == "/home/me/.cache/evalverdict"
    assert str(default_folder({"HOME": "/home/me", "XDG_CACHE_HOME": "/cache"})) == "/cache/evalverdict"
    assert default_folder({"XDG_CACHE_HOME": "relative"}) is None

import json
import os
import random
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from tiny_shop import NEW_RATE, SHOP

from suitegate.core.cache import Cache

WRITER = """
import os, sys
from pathlib import Path
from suitegate.core.cache import Cache
cache = Cache(Path(sys.argv[1]))
for number in range(10**6):
    cache.put_many({f"{number} {part}": str(number).encode() * 50_000 for part in range(5)})
    print(number, flush=True)
"""


@pytest.fixture
def plan(repo, tmp_path):
    repo.commit(SHOP)
    repo.write(NEW_RATE)

    def run(folder=tmp_path / "cache"):
        done = repo.cli("select", "--format", "json", env={"SUITEGATE_CACHE_DIR": str(folder)})
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_concurrent_runs_agree(plan):
    with ThreadPoolExecutor(4) as pool:
        plans = list(pool.map(lambda _: plan(), range(4)))
    assert plans[0]["tests"]
    assert plans == [plans[0]] * 4


def test_a_kill_halfway_leaves_only_whole_values(tmp_path):
    with subprocess.Popen([sys.executable, "-c", WRITER, tmp_path], stdout=subprocess.PIPE) as writer:
        for _ in range(5):
            writer.stdout.readline()
        writer.send_signal(signal.SIGKILL)
    cache = Cache(tmp_path)
    found = cache.get_many(f"{number} {part}" for number in range(500) for part in range(5))
    assert len(found) >= 25
    assert all(value == key.split()[0].encode() * 50_000 for key, value in found.items())


@pytest.mark.parametrize("damage", ["garbage", "truncated", "flipped bytes"])
def test_corruption_changes_no_answer(plan, tmp_path, damage):
    expected, file = plan(), tmp_path / "cache" / "cache.sqlite"
    data, chance = bytearray(file.read_bytes()), random.Random(0)
    for position in chance.sample(range(100, len(data)), len(data) // 50):
        data[position] ^= 0x55
    file.write_bytes({"garbage": b"junk" * 999, "truncated": file.read_bytes()[:20_000]}.get(damage, data))
    assert plan()["tests"] == expected["tests"]
    assert plan()["tests"] == expected["tests"]


def test_an_altered_value_is_a_miss(tmp_path):
    cache = Cache(tmp_path)
    cache.put_many({"a": b"one", "b": b"two"})
    with sqlite3.connect(tmp_path / "cache.sqlite") as database:
        database.execute("UPDATE entry SET value = ? WHERE key = 'a'", [b"uno"])
    assert cache.get_many(["a", "b"]) == {"b": b"two"}


def test_a_folder_that_cannot_be_written_only_warns(plan, tmp_path):
    (tmp_path / "file").write_text("")
    blocked = plan(tmp_path / "file" / "cache")
    assert blocked["tests"] == plan()["tests"]
    assert "SUITEGATE_CACHE_DIR" in blocked["warnings"][0]


def test_a_read_only_cache_is_still_read(tmp_path, monkeypatch):
    Cache(tmp_path).put("a", b"one")
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    assert Cache(tmp_path).get("a") == b"one"
    assert os.listdir(tmp_path) == ["cache.sqlite"]


def test_the_oldest_values_make_room(tmp_path):
    cache = Cache(tmp_path, max_bytes=1_000_000)
    for number in range(40):
        cache.put(str(number), os.urandom(100_000))
    assert cache.get("39")
    assert cache.get("0") is None
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1_400_000

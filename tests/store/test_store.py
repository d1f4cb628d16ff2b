"""One suite for the folder and for S3."""

import gzip
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from goldgate.errors import InputError, StoreError
from goldgate.store import key_part, open_store


@pytest.mark.parametrize("key", ["a/b.json", "a/b.json.gz"])
def test_a_record_reads_back_and_cannot_be_replaced(any_store, key):
    assert any_store.find(key, dict) is None
    assert not any_store.backend.exists(key)
    assert any_store.write(key, {"상태": "배송중"})
    assert not any_store.write(key, {"상태": "other"})
    assert any_store.read(key, dict) == {"상태": "배송중"}
    assert any_store.backend.exists(key)


def test_records_are_json_that_other_tools_can_open(any_store):
    key = any_store.add("things", [1, 2])
    stored = json.loads(gzip.decompress(any_store.backend.get(key)))
    assert (stored["format"], stored["data"]) == (1, [1, 2])
    assert any_store.add("things", [1, 2]) == key != any_store.add("things", [2, 1])


def test_keys_are_listed_in_order_under_their_own_prefix(any_store):
    for key in ("runs/b.json", "runs/a.json", "runs/deep/c.json", "runs-old/d.json"):
        any_store.write(key, 1)
    any_store.backend.delete("runs/b.json")
    assert any_store.backend.keys("runs/") == ["runs/a.json", "runs/deep/c.json"]
    assert any_store.backend.keys("nothing/") == []


def test_racing_writers_each_keep_their_record_even_of_the_same_value(any_store):
    with ThreadPoolExecutor(8) as threads:
        numbers = list(threads.map(lambda value: any_store.append("head", value), [1, 1, 1, 1, 2, 3, 4, 5]))
    assert sorted(numbers) == list(range(1, 9))
    assert sorted(any_store.history("head", int)) == [1, 1, 1, 1, 2, 3, 4, 5]
    assert any_store.latest("head", int) == any_store.entry("head", 8, int)


def test_a_compare_and_swap_has_one_winner(any_store):
    with ThreadPoolExecutor(8) as threads:
        numbers = list(threads.map(lambda _: any_store.append("head", "same", after=0), range(8)))
    assert (numbers.count(1), numbers.count(None)) == (1, 7)


@pytest.mark.parametrize("damage", [lambda data: data.replace(b"ship", b"shop"), lambda data: data[:-9], lambda _: b""])
def test_a_damaged_record_is_named_and_never_read(any_store, damage):
    any_store.write("run.json", {"verdict": "ship"})
    any_store.backend.put("run.json", damage(any_store.backend.get("run.json")), replace=True)
    with pytest.raises(StoreError, match=r"run\.json is damaged"):
        any_store.read("run.json", dict)


def test_a_newer_format_asks_for_an_upgrade(any_store):
    any_store.backend.put("run.json", b'{"format": 2, "sha256": "", "data": 1}')
    with pytest.raises(StoreError, match="newer goldgate"):
        any_store.read("run.json", int)


@pytest.mark.parametrize("name", ["../../up", "a/b", "..", "", "한글" * 200])
def test_a_users_text_stays_one_part_of_a_key(any_store, name):
    any_store.append(f"baselines/{key_part(name)}", name)
    assert any_store.latest(f"baselines/{key_part(name)}", str) == name
    (key,) = any_store.backend.keys("pointers/baselines/")
    assert key.count("/") == 4


def test_a_missing_bucket_is_an_error_and_not_an_empty_store(s3_location):
    store = open_store("s3://no-such-bucket/x")
    for attempt in (lambda: store.latest("baselines/default", dict), lambda: store.find("a.json", dict)):
        with pytest.raises(StoreError, match="no-such-bucket"):
            attempt()


def test_another_kind_of_url_is_refused():
    with pytest.raises(InputError, match="neither a folder nor s3"):
        open_store("gs://bucket")


@pytest.mark.parametrize("length", [0, 1, 10_000, 20_001])
def test_a_long_list_reads_back_whole(store, length):
    assert store.write("long.json.gz", list(range(length)))
    assert store.read("long.json.gz", list[int]) == list(range(length))

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tvnn.errors import DamagedModelError, NotFoundError, UnavailableError
from tvnn.server import ModelRegistry, registry
from tvnn.server.metrics import Metrics
from tvnn.store import Store


@pytest.fixture(autouse=True)
def no_caching(monkeypatch):
    monkeypatch.setattr(registry, "FRESH_SECONDS", -1)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path)


def publish(store, name, text):
    return store.publish("forecaster", name, lambda folder: (folder / "n").write_text(text), {})


def read_number(stored):
    return int((stored.path / "n").read_text())


def numbers(store, load=read_number, max_bytes=100):
    """Each model is a number, which is also its size."""
    return ModelRegistry(store, "forecaster", load, lambda number: number, max_bytes, Metrics())


def test_it_follows_publishing_rollback_and_removal(store):
    models = numbers(store)
    publish(store, "a", "1")
    assert models.get("a") == models.get(None) == 1
    second = publish(store, "a", "2")
    assert models.get("a") == 2
    store.rollback("forecaster", "a")
    assert (models.get("a"), models.get(str(second.ref))) == (1, 2)
    store.remove("forecaster", "a")
    with pytest.raises(NotFoundError):
        models.get("a")
    models.refresh()
    assert models.bytes_loaded() == 0


def test_a_version_that_will_not_load_is_skipped_unless_asked_for(store):
    models = numbers(store)
    publish(store, "a", "1")
    bad = publish(store, "a", "no number").ref
    assert models.get("a") == 1
    assert "ValueError" in models.damage(bad)
    with pytest.raises(DamagedModelError):
        models.get(str(bad))


def test_readiness_fails_only_while_every_model_is_damaged(store, monkeypatch):
    models = numbers(store)
    models.refresh()
    asyncio.run(models.check_ready())
    file = publish(store, "a", "12").path / "n"
    file.write_text("1")
    models.refresh()
    with pytest.raises(DamagedModelError):
        asyncio.run(models.check_ready())
    file.write_text("12")
    monkeypatch.setattr(registry, "RETRY_SECONDS", 0)
    models.refresh()
    asyncio.run(models.check_ready())


def test_the_least_recently_used_model_makes_room(store):
    loads = []
    models = numbers(store, lambda stored: loads.append(stored.ref.name) or read_number(stored))
    for name in "abc":
        publish(store, name, "40")
    for name in "abacab":
        assert models.get(name) == 40
        models.refresh()
        assert models.bytes_loaded() <= 100
    assert loads == list("abcb")


def test_the_old_version_serves_while_the_new_one_loads(store):
    loading, proceed = threading.Event(), threading.Event()

    def load(stored):
        if read_number(stored) == 2:
            loading.set()
            assert proceed.wait(30)
        return read_number(stored)

    models = numbers(store, load)
    publish(store, "a", "1")
    models.get("a")
    publish(store, "a", "2")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(models.get, "a")
        assert loading.wait(30)
        assert models.peek("a") == 1
        proceed.set()
        assert first.result() == models.get("a") == 2


def test_a_loaded_model_serves_while_the_store_cannot_be_read(store):
    models = numbers(store)
    publish(store, "a", "1")
    models.get("a")
    folder = store.root / "forecasters"
    folder.rename(store.root / "away")
    folder.symlink_to(folder)
    assert models.get("a") == 1
    with pytest.raises(UnavailableError, match="Cannot read the store"):
        models.get("b")

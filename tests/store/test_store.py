import json
import resource
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tvnn.errors import ConflictError, DamagedModelError, InputError, NotFoundError, TvnnError
from tvnn.store import Store, check_name, list_versions
from tvnn.store.manifest import FORMAT


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


def publish(store, name="flu", kind="forecaster", content=b"weights", **options):
    def write(folder):
        (folder / "inner").mkdir()
        (folder / "inner" / "weights").write_bytes(content)

    return store.publish(kind, name, write, {"size": len(content)}, **options)


def current(store, name="flu"):
    return store.open("forecaster", name).ref


def test_a_name_means_its_newest_version_and_older_ones_stay(store):
    published = [publish(store, content=b"x" * size) for size in range(12)]
    assert store.open("forecaster", "flu") == store.open("forecaster", None) == published[-1]
    assert store.versions("forecaster") == published
    third = store.open("forecaster", str(published[3].ref))
    assert (third.meta, (third.path / "inner/weights").read_bytes()) == ({"size": 3}, b"xxx")


def test_reading_never_writes(store):
    assert store.versions("forecaster") == []
    with pytest.raises(NotFoundError, match="tvnn train"):
        store.open("forecaster", None)
    with pytest.raises(NotFoundError):
        store.remove("forecaster", "flu")
    assert not store.root.exists()


def test_the_root_comes_from_the_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("TVNN_STORE", str(tmp_path))
    assert Store().root == tmp_path


def test_a_wrong_choice_lists_the_right_ones(store):
    flu, _ = publish(store), publish(store, "rsv")
    with pytest.raises(InputError, match="'flu', 'rsv'"):
        store.open("forecaster", None)
    with pytest.raises(NotFoundError, match="'flu', 'rsv'"):
        store.open("forecaster", "ili")
    with pytest.raises(NotFoundError, match=flu.ref.version):
        store.open("forecaster", "flu@7")
    with pytest.raises(NotFoundError, match="tvnn finetune"):
        store.open("classifier", "flu")


@pytest.mark.parametrize(
    "name", ["", ".", "..", "../flu", "a/b", "a\\b", "a@b", "-a", "a.", "a b", "a\n", "é", "a" * 65]
)
def test_unsafe_names_are_refused(store, name):
    with pytest.raises(InputError):
        publish(store, name)
    assert not store.root.exists()


@pytest.mark.parametrize("name", ["a", "7", "ILI_2025-v1.2", "a" * 64])
def test_plain_names_are_kept(name):
    assert check_name(name) == name


def test_no_choice_reaches_anything_but_a_stored_version(store):
    ref = publish(store).ref

    @settings(max_examples=200, derandomize=True, database=None, deadline=None)
    @given(st.lists(st.sampled_from(["flu", "@", "/", "..", ".", "\0", ref.version]), max_size=6))
    def check(parts):
        choice = "".join(parts)
        if choice not in ("flu", str(ref)):
            with pytest.raises(NotFoundError):
                store.open("forecaster", choice)

    check()


def test_a_taken_name_is_refused_on_request_and_in_another_case(store):
    publish(store)
    with pytest.raises(ConflictError):
        publish(store, new_name_only=True)
    with pytest.raises(ConflictError, match="'flu'"):
        publish(store, "FLU")
    assert len(store.refs("forecaster")) == 1


def test_a_version_is_not_reused_after_removal(store):
    first = publish(store).ref
    store.remove("forecaster", "flu")
    assert publish(store, content=b"other").ref != first


@pytest.mark.parametrize("file", ["inner/weights", "manifest.json"])
@pytest.mark.parametrize("harm", ["truncate", "change", "delete"])
def test_damage_is_found_and_names_the_file(store, file, harm):
    good, bad = publish(store), publish(store)
    path = bad.path / file
    content = path.read_bytes()
    if harm == "delete":
        path.unlink()
    else:
        changed = content.replace(b'"size": 7', b'"size": 8').replace(b"weights", b"weighty")
        path.write_bytes(content[:3] if harm == "truncate" else changed)
    with pytest.raises(DamagedModelError, match=file):
        store.open("forecaster", "flu")
    listed = list_versions(store, "forecaster", verify=True)
    assert [(bool(entry["error"]), entry["current"]) for entry in listed] == [
        (True, False),
        (False, True),
    ]
    assert store.rollback("forecaster", "flu") == current(store) == good.ref
    assert store.remove("forecaster", str(bad.ref)) == [bad.ref]


def test_a_later_format_asks_for_an_upgrade(store):
    (publish(store).path / "manifest.json").write_text(json.dumps({"format": FORMAT + 1}))
    with pytest.raises(DamagedModelError, match="Upgrade"):
        store.open("forecaster", "flu")


def test_rollback_steps_back_and_forth_and_deletes_nothing(store):
    first, second, third = (publish(store).ref for _ in range(3))
    assert store.rollback("forecaster", "flu") == current(store) == second
    assert store.rollback("forecaster", "flu") == current(store) == first
    with pytest.raises(ConflictError, match="no earlier version"):
        store.rollback("forecaster", "flu")
    assert current(store, str(third)) == third
    assert store.rollback("forecaster", str(third)) == current(store) == third
    store.rollback("forecaster", str(first))
    assert publish(store).ref == current(store)


def test_rollback_will_not_go_to_a_damaged_version(store):
    first, second = publish(store), publish(store)
    (first.path / "inner/weights").unlink()
    with pytest.raises(DamagedModelError):
        store.rollback("forecaster", str(first.ref))
    assert current(store) == second.ref


def test_a_forecaster_that_a_classifier_needs_cannot_be_removed(store):
    needed, spare = publish(store).ref, publish(store).ref
    classifier = publish(store, "flu", "classifier", needs=needed)
    assert store.open("classifier", "flu").needs == needed
    for choice in ("flu", str(needed)):
        with pytest.raises(ConflictError, match=str(classifier.ref)):
            store.remove("forecaster", choice)
    assert store.refs("forecaster") == [needed, spare]
    store.remove("classifier", "flu")
    assert store.remove("forecaster", "flu") == [needed, spare]
    with pytest.raises(NotFoundError):
        publish(store, "late", "classifier", needs=needed)


def test_a_failed_write_leaves_nothing(store):
    def write(folder):
        (folder / "half").write_text("…")
        raise InputError("The graph does not agree with torch.")

    with pytest.raises(InputError):
        store.publish("forecaster", "flu", write, {})
    assert [path.name for path in store.root.rglob("*") if not path.name.startswith(".")] == []


def test_a_store_that_is_a_file_gets_a_message(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TvnnError, match="--store"):
        publish(Store(tmp_path / "file"))


def test_files_are_as_readable_as_their_folder(store):
    stored = store.publish("forecaster", "flu", lambda folder: (folder / "x").touch(0o600), {})
    folder_mode = stat.S_IMODE(stored.path.stat().st_mode)
    assert stat.S_IMODE((stored.path / "x").stat().st_mode) == folder_mode & 0o666


def test_a_copy_that_does_not_fit_says_to_free_some_space(store):
    source, limits = publish(store, content=bytes(2000)), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(TvnnError, match=r"store: File too large\. Free some space") as raised:
            store.publish_copy(source, "copy")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (raised.value.code, store.names("forecaster")) == ("store_full", ["flu"])
    copy = store.open("forecaster", str(store.publish_copy(source, "copy").ref))
    assert (copy.path / "inner/weights").read_bytes() == bytes(2000)

import json
import math

import pytest

from harness import HarnessError
from harness.contract import Measurement
from harness.store.lock import lock
from harness.store.store import Store


def fill(out):
    (out / "weights").write_text("0123456789")
    return {"facts": {"parameters": 10}}


@pytest.mark.parametrize(
    "harm",
    [
        lambda folder: (folder / "weights").write_text("01234"),
        lambda folder: (folder / "weights").write_text("0123456780"),
        lambda folder: (folder / "weights").unlink(),
        lambda folder: (folder / "record.json").write_text(""),
        lambda folder: (folder / "record.json").write_text(
            (folder / "record.json").read_text().replace(": 10", ": 11")
        ),
        lambda folder: (folder / "record.json").unlink(),
    ],
)
def test_a_damaged_result_reads_as_absent_is_listed_and_can_be_replaced(tmp_path, harm):
    Store(tmp_path).commit("checkpoint", "a", [], fill)
    harm(tmp_path / "checkpoints" / "a")
    store = Store(tmp_path)
    assert store.record("checkpoint", "a") is None
    assert store.damaged == {tmp_path / "checkpoints" / "a"}
    store.commit("checkpoint", "a", [], fill)
    assert store.record("checkpoint", "a")["facts"] == {"parameters": 10}


def test_a_step_that_fails_leaves_nothing(tmp_path):
    with pytest.raises(ZeroDivisionError):
        Store(tmp_path).commit("checkpoint", "a", [], lambda out: fill(out) | {"x": 1 / 0})
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_results_stand_only_while_their_parent_has_the_same_contents(tmp_path):
    store = Store(tmp_path)
    store.commit("checkpoint", "a", [], fill)
    store.commit("samples", "b", [("checkpoint", "a")], fill)
    store.note(("samples", "b"), "c", "metric", Measurement(1.0), {})
    store.save()
    for refill, stands in [(fill, True), (lambda out: {"facts": {}}, False)]:
        store.commit("checkpoint", "a", [], refill)
        for reader in (store, Store(tmp_path)):
            assert bool(reader.record("samples", "b")) == bool(reader.measurement("b", "c")) == stands


def test_a_sheet_grows_and_keeps_every_bit(tmp_path):
    Store(tmp_path).commit("data", "parent", [], fill)
    for address, result in {
        "x": Measurement(1 / 3, [0.1, math.nan], 0.2),
        "y": Measurement(not_applicable="no"),
    }.items():
        store = Store(tmp_path)
        store.note(("data", "parent"), address, "metric", result, {})
        store.save()
    x, y = (Store(tmp_path).measurement("parent", address) for address in "xy")
    assert (x.value, x.items[0], x.slack, y) == (1 / 3, 0.1, 0.2, Measurement(not_applicable="no"))
    assert math.isnan(x.items[1])


def test_a_newer_format_is_refused_and_not_taken_for_damage(tmp_path):
    Store(tmp_path).commit("checkpoint", "a", [], fill)
    path = tmp_path / "checkpoints" / "a" / "record.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(HarnessError, match="format 99 is from a newer release"):
        Store(tmp_path).record("checkpoint", "a")


def test_the_lock_is_held_only_while_its_file_is_open(tmp_path):
    with lock(tmp_path), pytest.raises(HarnessError, match="another command is running"):
        lock(tmp_path)
    lock(tmp_path).close()

"""How arrays reach the ranks, and the memory that they take there."""

import subprocess

import numpy as np
import pytest
import scipy.sparse

import gradport
from bench.mpi import group_of
from gradport.v1 import array_pb2
from server.wire import Wire

LOGISTIC = "data X, y; param b[shape(X)[1]]; y ~ bernoulli_logit(X @ b)"


def examples():
    random = np.random.default_rng(0)
    for shape in [(1,), (2,), (100, 0), (7, 3), (10, 2, 3), (100_003, 5)]:
        for order in "CF":
            yield np.asarray(random.normal(size=shape), order=order)
    for dtype in [bool, np.int8, np.uint8, np.int16, np.int32, np.int64, np.float32]:
        yield np.asfortranarray(random.integers(-100, 100, (50, 3)).astype(dtype))


def test_a_sharded_array_comes_back_as_it_went(ranks, group):
    wire = Wire(group.address)
    for array in examples():
        with ranks.upload(array, shard=True) as held:
            np.testing.assert_array_equal(np.asarray(held), array)
            by_columns = wire.download(held.handle, array_pb2.ORDER_COLUMN_MAJOR)
            np.testing.assert_array_equal(by_columns, array)


@pytest.mark.parametrize("shard", [False, True])
def test_each_rank_reads_its_rows_of_a_file(ranks, data_dir, shard):
    for array in examples():
        np.save(data_dir / "a b'.npy", array)  # The same name, so the server must see the change.
        with ranks.upload(gradport.ServerFile("a b'.npy"), shard=shard) as held:
            np.testing.assert_array_equal(np.asarray(held), array)


def test_only_whole_arrays_inside_the_folder_are_read(gp, ranks, data_dir, tmp_path):
    np.save(tmp_path / "outside.npy", np.ones(4))
    (data_dir / "link.npy").symlink_to(tmp_path / "outside.npy")
    (data_dir / "short.npy").write_bytes((tmp_path / "outside.npy").read_bytes()[:-3])
    (data_dir / "bools.npy").write_bytes(saved(tmp_path, np.ones(4, bool))[:-1] + b"\x02")
    (data_dir / "table.csv").write_text("x\n1\n")
    np.save(data_dir / "big_endian.npy", np.ones(4, ">f8"))
    outside = [tmp_path / "outside.npy", f"../{tmp_path.name}/outside.npy", "link.npy", ".", "no"]
    for name, complaint in [
        *((name, "no such file inside the server's --data-dir") for name in outside),
        ("short.npy", "cut short by 3 bytes"),
        ("bools.npy", "rank 2: each byte of a bool array must be 0 or 1"),
        ("table.csv", "not a .npy file"),
        ("big_endian.npy", "little-endian"),
    ]:
        with pytest.raises(gradport.InvalidArgument, match=complaint):
            ranks.upload(gradport.ServerFile(name), shard=True)
    with pytest.raises(gradport.InvalidArgument, match="it has no --data-dir"):
        gp.upload(gradport.ServerFile("short.npy"))


def saved(folder, array):
    np.save(folder / "saved.npy", array)
    return (folder / "saved.npy").read_bytes()


def test_what_cannot_be_sharded_is_refused(ranks):
    for x, complaint in [
        (1.0, "a scalar has no rows"),
        (np.ones(4, complex), "a complex array"),
        (scipy.sparse.eye(4, format="csr"), "a sparse matrix"),
    ]:
        with pytest.raises(gradport.InvalidArgument, match=complaint):
            ranks.compile("data x; param b; target += b", {"x": x}, shard=["x"])
    with pytest.raises(gradport.InvalidArgument, match="can only be a model's data"):
        ranks.evaluate("sum(x)", {"x": ranks.upload(np.ones(4), shard=True)})


def test_an_array_on_the_first_rank_can_be_sharded_later(ranks):
    x = ranks.upload(np.arange(10.0))
    with pytest.raises(gradport.InvalidArgument, match="which is sharded"):
        ranks.compile("data x; sum(cumsum(x))", {"x": x}, shard=["x"])


@pytest.mark.slow
def test_each_rank_holds_its_share_and_four_hold_what_one_cannot():
    random = np.random.default_rng(0)
    data = {"X": random.normal(size=(400_001, 32)), "y": random.random(400_001) < 0.5}
    share = (data["X"].nbytes + data["y"].nbytes) / 4
    with group_of(4, "--memory", "40MB") as group, gradport.connect(group.address) as ranks:
        model = ranks.compile(LOGISTIC, data, shard=["X", "y"])
        _, gradient = model.value_and_grad(np.zeros(32))
        np.testing.assert_allclose(gradient, data["X"].T @ (data["y"] - 0.5), rtol=1e-10)
        for rank in ranks.info()["ranks"]:
            assert 0.99 * share < rank["device_bytes"] <= rank["peak_device_bytes"] < 1.1 * share
        with pytest.raises(gradport.ResourceExhausted, match="--memory"):
            ranks.compile(LOGISTIC, data)


@pytest.mark.parametrize("small", [0, 2])
def test_idle_arrays_make_room_on_whichever_rank_is_full(tmp_path, small):
    limited = {small: ["env", "GRADPORT_MEMORY=1MB"]}
    flags = ["--evict-after", "0", "--data-dir", tmp_path]
    with group_of(3, *flags, before=limited) as group:
        wire = Wire(group.address)
        for k in range(6):
            array = np.random.default_rng(k).random(150_000)
            np.save(tmp_path / "x.npy", array)
            streamed = {"header": {"shape": array.shape, "sharded": True}, "data": array.tobytes()}
            held = wire.chunks(
                streamed if k % 2 else {"header": {"file": "x.npy", "sharded": True}}
            )
            np.testing.assert_array_equal(wire.download(held.handle), array)
        assert wire("GetInfo").usage.arrays == 2


def test_the_command_lists_the_ranks(group):
    listing = subprocess.check_output(["gradport", "devices", "--server", group.address], text=True)
    assert [line.split()[0] for line in listing.splitlines()[-4:]] == ["rank", "0", "1", "2"]

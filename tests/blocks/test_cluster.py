"""A real scheduler and two worker processes, on the loopback address."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack

import dask.array
import numpy as np
import pytest
from distributed import Client
from numpy.testing import assert_allclose

from eigenfaces import PCA, FaceModel, running
from eigenfaces.samples.fetching import write_sample


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The client, and a function that starts another worker. Workers run in a folder of their own."""
    folder = tmp_path_factory.mktemp("cluster")
    contact = folder / "scheduler.json"
    no_cache = os.environ | {"EIGENFACES_CACHE": str(folder / "cache")}
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "dask", *words, "--host", "127.0.0.1", "--scheduler-file", contact]
            command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
            process = stack.enter_context(
                subprocess.Popen(command, cwd=folder, env=no_cache, stderr=subprocess.DEVNULL)
            )
            stack.callback(process.kill)
            return process

        def start_worker():
            return start("worker", "--nthreads", "1", "--no-nanny")

        start("scheduler", "--port", "0")
        start_worker()
        start_worker()
        client = stack.enter_context(Client(scheduler_file=str(contact), set_as_default=False, timeout=60))
        client.wait_for_workers(2, timeout=60)
        yield client, start_worker


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def test_commands_give_the_local_answers(cluster, cli, tmp_path, monkeypatch):
    client, _ = cluster
    monkeypatch.chdir(tmp_path)
    write_sample("faces", 24, 6)
    write_sample("queries", 30, 8)
    outcomes, before = [], tasks_run(client)
    for where in ([], ["--scheduler", client.scheduler.address]):
        cli("train", "faces", "-o", "model.npz", *where)
        answers = cli("identify", "model.npz", "queries", "--format", "json", *where).data
        outcomes.append((answers, cli("evaluate", "faces", "--split", "kfold:2", "--format", "json", *where).data))
    (local, local_rows), (remote, remote_rows) = outcomes
    assert [(row["path"], row["name"], row["nearest"]) for row in remote] == [
        (r["path"], r["name"], r["nearest"]) for r in local
    ]
    assert_allclose([row["distance"] for row in remote], [row["distance"] for row in local], atol=1e-4)
    assert remote_rows[0]["accuracy"] == local_rows[0]["accuracy"]
    assert all(count > before[worker] + 3 for worker, count in tasks_run(client).items())


def test_workers_are_sent_the_detector(cluster, data, orl_model):
    pictures = [data / f"orl/s{person}/6.pgm" for person in range(1, 20)]
    pictures[7] = data / "gt/s01/01.jpg"
    with running(scheduler=cluster[0]):
        remote = orl_model.identify(pictures)
    assert [answer.box for answer in remote] == [
        answer.box for answer in orl_model.identify(pictures, detector="yunet")
    ]


def test_workers_are_sent_sface(cluster, data):
    album = [data / "gt" / person for person in ("s01", "s02", "s03")]
    model, before = FaceModel.train(album[0]), tasks_run(cluster[0])
    with running(scheduler=cluster[0]):
        remote = model.identify(album)
    assert model.info()["method"] == "sface" and tasks_run(cluster[0]) != before
    assert_allclose([each.distance for each in remote], [each.distance for each in model.identify(album)], atol=1e-4)


def test_workers_cut_and_reconstruct_whole_faces(cluster, data):
    pictures = sorted(data.glob("gt/s0[12]/*.jpg"))
    local = FaceModel.train(pictures, method="eigen", colour=True)
    crops = [*local.faces.images, *local.drawn_faces] * 2
    with running(scheduler=cluster[0]):
        remote, before = FaceModel.train(pictures, method="eigen", colour=True), tasks_run(cluster[0])
        drawn = local.reconstruct(crops, 5)
    assert tasks_run(cluster[0]) != before and np.array_equal(remote.drawn_faces, local.drawn_faces)
    assert_allclose(drawn[28:32], local.reconstruct(crops[28:32], 5), atol=1)


def test_workers_fill_and_use_an_index(cluster, data, tmp_path):
    model, index = FaceModel.train(data / "gt/s01"), tmp_path / "faces.sqlite"
    with running(scheduler=cluster[0]):
        first, second = (model.identify(data / "gt/s02", index=index) for _ in range(2))
    assert first == second and first[0].was_read and not any(answer.was_read for answer in second)
    assert second[0].crop.shape == model.size[::-1]


@pytest.mark.parametrize("shape", [(3000, 700), (200, 9000)])
def test_pca_of_a_dask_array(cluster, shape):
    client, _ = cluster
    X = np.random.default_rng(0).normal(50, 1, shape) / np.arange(1, shape[1] + 1) ** 0.5
    lazy, expected, before = (dask.array.from_array(X, (400, 2000)), PCA(5).fit(X), sum(tasks_run(client).values()))
    with client.as_current():
        on_cluster = PCA(5).fit(lazy)
    assert sum(tasks_run(client).values()) > before
    for pca in (on_cluster, PCA(5).fit(lazy)):
        assert_allclose(pca.explained_variance_, expected.explained_variance_, rtol=1e-9)
        assert_allclose(pca.transform(lazy), expected.transform(X), atol=1e-6)


@pytest.mark.parametrize("stage", ["Features", "Identifying"])
def test_a_worker_is_killed_midway(cluster, tmp_path, stage):
    client, start_worker = cluster
    victim = start_worker()
    client.wait_for_workers(3, timeout=60)
    write_sample(tmp_path, 80, 8, size=(32, 32))

    def kill_once(name, done, total):
        if name == stage and 0 < done < total:
            victim.kill()

    with running(scheduler=client, progress=kill_once):
        remote = FaceModel.train(tmp_path).identify(tmp_path, top=2)
    assert victim.wait(5) != 0
    local = FaceModel.train(tmp_path).identify(tmp_path, top=2)
    assert [answer.nearest for answer in remote] == [answer.nearest for answer in local]
    assert_allclose([answer.distance for answer in remote], [answer.distance for answer in local], atol=1e-4)


@pytest.mark.slow
def test_an_unreachable_scheduler(workspace):
    with socket.socket() as reserved:  # Bound but not listening, so nothing else can be there.
        reserved.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{reserved.getsockname()[1]}"
        command = [sys.executable, "-m", "eigenfaces", "identify", "model.npz", "faces", "--scheduler", address]
        done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    assert done.stderr.startswith(f"Error: No Dask scheduler answers at {address}")
    assert done.stderr.count("\n") == 1

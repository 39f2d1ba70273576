import contextlib

import pytest

from tests.runners import machines


@pytest.fixture(scope="session")
def sshd(tmp_path_factory):
    if not machines.SSHD:
        pytest.skip("needs sshd, from openssh-server")
    with contextlib.closing(machines.Sshd(tmp_path_factory.mktemp("sshd"))) as sshd:
        yield sshd


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if not machines.KUBECONFIG:
        pytest.skip("needs WAKEFUL_TEST_KUBECONFIG; run it under scripts/cluster")
    with contextlib.closing(machines.Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        yield cluster


@pytest.fixture
def local(servers):
    return machines.Here(servers())


@pytest.fixture
def ssh(sshd, servers):
    machine = machines.OverSsh(servers(), sshd)
    yield machine
    machine.server.close()
    machine.close()


@pytest.fixture
def kubernetes(cluster, servers):
    machine = machines.InCluster(servers(), cluster)
    yield machine
    machine.server.close()
    machine.close()


@pytest.fixture(params=["local", "ssh", "kubernetes"])
def anywhere(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["ssh", "kubernetes"])
def far(request):
    return request.getfixturevalue(request.param)

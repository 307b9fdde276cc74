"""simbench bench collective without a GPU. tests/unit/test_collective.c has the rest."""

import socket

from harness import NO_GPU


def test_each_host_of_a_group_that_has_no_gpu_says_so_itself(simbench):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    names = ["127.0.0.1", "127.0.0.2"]
    group = {**NO_GPU, "SIMBENCH_GROUP_HOSTS": ",".join(names), "SIMBENCH_GROUP_PORT": str(port),
             "SIMBENCH_GROUP_KEY": "0123456789abcdef"}
    hosts = [simbench.start("bench", "collective", "--csv", f"{rank}.csv",
                            env={**group, "SIMBENCH_GROUP_RANK": str(rank)}) for rank in range(2)]
    first, second = (simbench.finish(host, 77).stderr for host in hosts)
    assert first.startswith("simbench: 127.0.0.1: ") and first.endswith("likewise 127.0.0.2\n")
    assert second.startswith("simbench: 127.0.0.2: ") and "not applicable" not in first + second
    assert list(simbench.folder.iterdir()) == []

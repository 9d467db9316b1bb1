from dask.distributed import Client, LocalCluster

from inferlab.core.experiments.corpus import chapter
from inferlab.core.sequences import hmm


def test_a_sweep_runs_unchanged_on_a_dask_cluster():
    x, how = chapter(1)[:1000], {"restarts": 2, "max_iterations": 30}
    local = LocalCluster(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with local as cluster, Client(cluster) as client:
        remote = hmm.sweep(x, [2, 5], executor=client.get_executor(pure=False), **how)
    assert [fit.history for fit in remote] == [fit.history for fit in hmm.sweep(x, [2, 5], **how)]

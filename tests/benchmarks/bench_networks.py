"""All marginals after new evidence, beside the faster of pyAgrum's two exact engines, on one thread."""

from pathlib import Path

import numpy as np
import pyagrum
from harness import Row, race

from inferlab.core.io import bif, bundled
from inferlab.core.networks.junction_tree import JunctionTree

VALIDATION = Path(__file__).parents[3] / "shared" / "data" / "validation" / "networks"
CASES, FINDINGS = 20, 5


def row(path):
    network, random = bif.read(path), np.random.default_rng(0)
    junction = JunctionTree(network)
    leaves = [name for name in network.variables if not network.children[name]]
    cases = [junction.query().sample(random.permutation(leaves)[:FINDINGS].tolist(), random) for _ in range(CASES)]
    numbered = [network.observed(case) for case in cases]

    def ours():
        return [junction.query(case).marginals for case in cases]

    times, peer_network = [], pyagrum.loadBN(str(path))
    for kind in (pyagrum.LazyPropagation, pyagrum.ShaferShenoyInference):
        engine = kind(peer_network)
        engine.setNumberOfThreads(1)

        def theirs(read=lambda table: None, engine=engine):
            answers = []
            for case in numbered:
                engine.setEvidence(case)
                engine.makeInference()
                answers.append([read(engine.posterior(name)) for name in network.variables])
            return answers

        for mine, other in zip(ours(), theirs(lambda table: table.tolist()), strict=True):
            flat = [p for marginal in mine.values() for p in marginal.values()]
            np.testing.assert_allclose(flat, np.concatenate(other), atol=1e-6, rtol=0)
        times.append((*race(ours, theirs), kind.__name__))
    mine, other, name = min(times, key=lambda timing: timing[1])
    return Row(
        f"All marginals after {FINDINGS} new findings, {path.stem}", f"pyAgrum {name}", mine / CASES, other / CASES, 2
    )


def rows():
    paths = [bundled.path("networks/alarm.bif"), VALIDATION / "hepar2.bif", VALIDATION / "win95pts.bif"]
    return (row(path) for path in paths if path.exists())

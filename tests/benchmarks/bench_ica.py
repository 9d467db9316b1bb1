"""ICA of five bundled recordings, 53,000 samples of each, against python-picard."""

import numpy as np
from harness import Row, race
from picard import picard

from inferlab.core.io import audio, bundled
from inferlab.core.latent import ica

SAMPLES, SEEDS = 53_000, range(5)
PEERS = {
    "python-picard, defaults": {},
    "python-picard, the same likelihood": {"ortho": False, "extended": False},
}


def rows():
    paths = sorted(bundled.path("audio").glob("*.wav"))
    sources = np.column_stack([np.resize(audio.read(path).samples, SAMPLES) for path in paths])
    mixing = np.random.default_rng(0).uniform(0.1, 1, (5, 5))
    x = sources / sources.std(axis=0) @ mixing.T
    channels = np.ascontiguousarray(x.T)

    def ours():
        return [ica.fit(x, seed=seed).model.unmixing for seed in SEEDS]

    for peer, options in PEERS.items():

        def theirs(options=options):
            if options:
                from picard.densities import Tanh

                options = options | {"fun": Tanh({"alpha": 0.5}), "check_fun": False}  # the logistic density
            fits = [picard(channels, tol=ica.TOLERANCE, random_state=seed, **options) for seed in SEEDS]
            return [rotation @ whitening for whitening, rotation, _ in fits]

        mine, other = ([ica.amari_distance(w @ mixing) for w in side()] for side in (ours, theirs))
        assert max(mine) <= 1.05 * min(other) < 0.02, (mine, other)
        times = race(ours, theirs)
        yield Row("ICA, 53,000 x 5, to the same separation", peer, *(time / len(SEEDS) for time in times), 2)

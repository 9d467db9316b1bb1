"""The registry of labs. Each is a module here with a `LAB`, imported only when it is opened."""

import importlib
from typing import TYPE_CHECKING, NamedTuple

from inferlab.core.errors import unknown

if TYPE_CHECKING:
    from inferlab.tui.lab import Lab


class Entry(NamedTuple):
    name: str
    group: str
    title: str  # at most 36 characters
    summary: str
    command: str = ""  # the same method from the shell, after "inferlab"


# In the order of the home screen.
REGISTRY = (
    Entry(
        "hmm",
        "Sequences",
        "Train HMMs on English text",
        "Models with 1 to 30 states learn a chapter of Alice. Watch vowels emerge, and let AIC and BIC pick a size.",
        "fit hmm FILE --states 2,3,5",
    ),
    Entry(
        "messages",
        "Sequences",
        "Step through forward-backward",
        "Fill a trellis one cell at a time: forward, backward, Viterbi, then a Baum-Welch update. Open any number.",
        "decode MODEL FILE --method smooth",
    ),
    Entry(
        "denoise",
        "Sequences",
        "Restore noisy text",
        "A fifth of the letters are erased. See how many each model gets back, then type a sentence of your own.",
        "denoise FILE",
    ),
    Entry(
        "direction",
        "Sequences",
        "Tell forward text from backward",
        "Two HMMs judge whether a word has been reversed. See their ROC curves and their mistakes, and try your own.",
        "score MODEL FILE",
    ),
    Entry(
        "markov",
        "Sequences",
        "Markov chains, and where they fail",
        "A word chain writes a speech. Then a chain meets data that needs hidden states.",
        "fit markov FILE",
    ),
    Entry(
        "regimes",
        "Sequences",
        "Find regimes in measurements",
        "Gaussian HMMs recover known models, then find the seasons in thirty years of weather, or regimes in your CSV.",
        "fit hmm TABLE --states 2,3,4",
    ),
    Entry(
        "ocr",
        "Sequences",
        "Read handwriting with a CRF",
        "Naive Bayes, an HMM, logistic regression and a CRF read the same words. See what context rescues.",
        "fit crf FILE",
    ),
    Entry(
        "cusum",
        "Detection",
        "Catch a change in a stream",
        "Evidence piles up until it crosses a threshold. Inject a shift, and trade delay against false alarms.",
        "watch cusum FILE --column NAME",
    ),
    Entry(
        "sprt",
        "Detection",
        "Decide from few samples",
        "A likelihood ratio walks between two thresholds. Measure its errors and its length against Wald's bounds.",
    ),
    Entry(
        "anomaly",
        "Detection",
        "Spot anomalies in network traffic",
        "PCA learns what normal traffic looks like, raises alarms, and names the links to blame.",
        "watch pca FILE --train NORMAL",
    ),
    Entry(
        "mixture",
        "Latent variables",
        "Watch EM fit a mixture",
        "E and M steps move the ellipses and tighten the bound. Collapse a component, save it, then classify digits.",
        "fit mixture TABLE",
    ),
    Entry(
        "reviewers",
        "Latent variables",
        "Calibrate biased reviewers",
        "Separate how good a paper is from how harsh its reviewers are, and see which decisions change.",
        "calibrate SCORES",
    ),
    Entry(
        "pca",
        "Latent variables",
        "Find the main directions of data",
        "Turn a line through a cloud of points until it keeps the most variance, then compress digits.",
        "fit pca TABLE",
    ),
    Entry(
        "ica",
        "Latent variables",
        "Unmix recorded sounds",
        "Five microphones hear five sources at once. Watch ICA pull them apart, and see where the plain rule fails.",
        "unmix FILE... --out DIR",
    ),
    Entry(
        "diagnosis",
        "Networks",
        "Diagnose with a junction tree",
        "Set findings and watch beliefs move. Pick the next best test, and step through collect and distribute.",
        "query NETWORK --given NAME=STATE",
    ),
    Entry(
        "elimination",
        "Networks",
        "Choose an elimination order",
        "The same question costs linear or exponential time, depending on which variable goes first.",
    ),
    Entry(
        "cartpole",
        "Control",
        "Teach a cart to balance a pole",
        "An agent learns a model from its own failures. Shove the pole, or try balancing it yourself.",
    ),
    Entry(
        "bellman",
        "Control",
        "Solve a grid world",
        "Values spread sweep by sweep across a world that you can edit. Open any backup, and watch it contract.",
    ),
    Entry(
        "arcade",
        "Control",
        "Learn four games by playing",
        "SARSA, Q-learning and Monte Carlo take on blackjack, a cat, a crawling robot and a cliff.",
    ),
    Entry(
        "pendulum",
        "Control",
        "Swing a pendulum up",
        "The motor is too weak to lift it directly. Race a table against tile coding, with and without shaping.",
    ),
)


def entry(name: str) -> Entry:
    for candidate in REGISTRY:
        if candidate.name == name:
            return candidate
    raise unknown("lab", name, [candidate.name for candidate in REGISTRY])


def load(name: str) -> "Lab":
    lab: Lab = importlib.import_module(f"{__name__}.{entry(name).name}").LAB
    return lab

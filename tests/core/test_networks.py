"""Inference in Bayesian networks, against enumeration, pyAgrum, the trellis and known answers."""

import itertools
import math
import operator
from functools import partial, reduce

import numpy as np
import pytest
from support import validation

from inferlab.core.emissions import Categorical
from inferlab.core.errors import InputError
from inferlab.core.io import bif, bundled
from inferlab.core.networks import elimination, examples, information
from inferlab.core.networks.cliques import PLACEMENTS
from inferlab.core.networks.graph import Graph
from inferlab.core.networks.junction_tree import JunctionTree
from inferlab.core.networks.most_probable import most_probable
from inferlab.core.networks.network import Network, NoisyOr, Table
from inferlab.core.sequences.hmm import HMM

BINARY = ("no", "yes")


def random_nodes(random, count=8):
    """Tables with zeros, noisy-ORs narrow and wide, and often more than one component."""
    nodes, density = [], random.choice([0.15, 0.4, 0.9])
    for place in range(count):
        parents = [node for node in nodes if random.random() < density]
        names = [node.name for node in parents]
        if len(parents) > 3 or random.random() < 0.25:
            strengths = random.choice([0, 1, *random.random(8)], len(parents)).tolist()
            active = [random.choice(node.states) for node in parents]
            nodes.append(NoisyOr(f"v{place}", names, strengths, random.choice([0, 0.01, 0.3]), active=active))
        else:
            states = ["a", "b", "c"][: random.choice([1, 2, 2, 2, 3])]
            table = random.dirichlet(np.ones(len(states)), [len(node.states) for node in parents])
            table[table < 0.1] = 0
            nodes.append(Table(f"v{place}", states, table / table.sum(-1, keepdims=True), names))
    return nodes


def enumerated(nodes):
    """The whole joint, straight from the definitions."""
    joint, axis = np.ones([len(node.states) for node in nodes]), {node.name: k for k, node in enumerate(nodes)}
    index = np.indices(joint.shape)
    for node in nodes:
        parents, own = [index[axis[name]] for name in node.parents], index[axis[node.name]]
        if isinstance(node, Table):
            joint = joint * np.asarray(node.probabilities)[(*parents, own)]
        else:
            off, active = 1 - node.leak, node.active or ["yes"] * len(parents)
            for name, states, state, strength in zip(node.parents, parents, active, node.strengths, strict=True):
                off = off * np.where(states == list(nodes[axis[name]].states).index(state), 1 - strength, 1)
            joint = joint * np.where(own, 1 - off, off)
    return joint


def sliced(joint, nodes, evidence):
    index = np.indices(joint.shape)
    for axis, node in enumerate(nodes):
        if node.name in evidence:
            joint = joint * (index[axis] == list(node.states).index(evidence[node.name]))
    return joint


def summed(joint, axes):
    return np.einsum(joint, range(joint.ndim), axes)


def bits(table):
    return -sum(p * math.log2(p) for p in np.ravel(table) if p > 0)


def test_random_networks_match_enumeration():
    random, refused = np.random.default_rng(0), 0
    for _ in range(200):
        nodes = random_nodes(random)
        network = Network([nodes[k] for k in random.permutation(len(nodes))])
        chosen = random.permutation(len(nodes)).tolist()
        evidence = {nodes[k].name: random.choice(nodes[k].states) for k in chosen[: random.integers(4)]}
        joint, junction = sliced(enumerated(nodes), nodes, evidence), JunctionTree(network)
        query = [nodes[k].name for k in chosen[4:]]
        if not joint.any():
            refused += 1
            for ask in (
                junction.query,
                partial(most_probable, network),
                partial(elimination.posterior, network, query),
            ):
                with pytest.raises(InputError, match="impossible"):
                    ask(evidence)
            continue
        posterior = joint / joint.sum()
        for beliefs in (JunctionTree(network, placement).query(evidence) for placement in PLACEMENTS):
            assert beliefs.evidence_probability == pytest.approx(joint.sum(), rel=1e-12)
            for axis, node in enumerate(nodes):
                assert list(beliefs.marginals[node.name].values()) == pytest.approx(
                    summed(posterior, [axis]), abs=1e-12
                )

        order = [nodes[k].name for k in chosen[: random.integers(5)]]
        for options in ({}, {"order": order, "prune": False}, {"heuristic": "min-size"}):
            found = elimination.plan(network, query, evidence, **options).run().values
            np.testing.assert_allclose(found, summed(joint, chosen[4:]), atol=1e-13, rtol=0)

        found = beliefs.joint([nodes[k].name for k in chosen[:5]]).values
        np.testing.assert_allclose(found, summed(posterior, chosen[:5]), atol=1e-12, rtol=0)

        best = most_probable(network, evidence)
        assert math.exp(best.log_probability) == pytest.approx(joint.max(), rel=1e-8)
        assert joint[tuple(list(n.states).index(best.states[n.name]) for n in nodes)] == pytest.approx(joint.max())

        pair = summed(posterior, chosen[4:])
        expected = bits(pair.sum(-1)) + bits(summed(posterior, chosen[-1:])) - bits(pair)
        assert information.gain(beliefs, query[-1], query[:-1]).bits == pytest.approx(expected, abs=1e-12)
    assert 5 < refused < 100


def largest_joint(peer_network, observed, order):
    """log max P, by maximising pyAgrum's own tables. Its `mpe` fails on all of these networks but Asia."""
    tables, total = [peer_network.cpt(name) for name in order], 0.0
    for name in order:
        joint = reduce(operator.mul, [table for table in tables if name in table.names])
        tables = [table for table in tables if name not in table.names]
        if len(joint.names) == 1:
            total += math.log(joint.tolist()[observed[name]] if name in observed else joint.max())
        else:
            tables.append(joint.extract({name: observed[name]}) if name in observed else joint.maxOut([name]))
    return total


@pytest.mark.parametrize("name", ["asia", "alarm", "hepar2", "win95pts"])
def test_real_networks_match_pyagrum(name):
    import pyagrum

    path = bundled.path(f"networks/{name}.bif") if name in examples.NAMES else validation(f"networks/{name}.bif")
    network, theirs, random = bif.read(path), pyagrum.loadBN(str(path)), np.random.default_rng(0)
    junction = JunctionTree(network)
    for count in (0, 1, 3, 6, 20):
        evidence = junction.query().sample(
            random.permutation(network.variables)[: min(count, len(network.order) - 2)].tolist(), random
        )
        beliefs, peer = junction.query(evidence), pyagrum.LazyPropagation(theirs)
        peer.setEvidence(network.observed(evidence))
        peer.makeInference()
        # pyAgrum reads a file's numbers in single precision.
        assert beliefs.evidence_probability == pytest.approx(peer.evidenceProbability(), rel=1e-5)
        for variable, marginal in beliefs.marginals.items():
            assert list(marginal.values()) == pytest.approx(peer.posterior(variable).tolist(), abs=1e-6)
        if evidence:
            best = most_probable(network, evidence)
            order = [step.variable for step in junction.tree.steps]
            rival = largest_joint(theirs, network.observed(evidence), order)
            assert best.log_probability == pytest.approx(rival, abs=1e-4)
            assert network.log_probability(network.observed(best.states)) == pytest.approx(rival, abs=1e-4)
            last = next(variable for variable in network.order[::-1] if variable not in evidence)
            found = elimination.posterior(network, [last], evidence).values
            assert found == pytest.approx(list(beliefs.marginals[last].values()), abs=1e-12)


def test_an_unrolled_hmm_matches_the_trellis():
    random = np.random.default_rng(1)
    start, transition, table = (random.dirichlet(np.ones(k), rows) for k, rows in ((3, None), (3, 3), (4, 3)))
    model = HMM(start, transition, Categorical(table))
    seen = model.sample(900, seed=2).observations
    network, evidence = examples.unrolled(model, len(seen)), {f"O{t + 1}": str(y) for t, y in enumerate(seen)}
    beliefs, best = JunctionTree(network).query(evidence), most_probable(network, evidence)
    assert beliefs.evidence_probability == 0
    assert beliefs.log_evidence == pytest.approx(model.log_likelihood(seen), rel=1e-12)
    assert elimination.log_evidence(network, evidence) == pytest.approx(beliefs.log_evidence, rel=1e-12)
    smoothed = [list(beliefs.marginals[f"X{t + 1}"].values()) for t in range(len(seen))]
    np.testing.assert_allclose(smoothed, model.smooth(seen), atol=1e-10, rtol=0)
    assert best.log_probability == pytest.approx(model.viterbi(seen)[1], rel=1e-12)


def test_known_answers():
    asia = JunctionTree(examples.load("asia"))
    assert [asia.query().marginals[name]["yes"] for name in ("dysp", "xray")] == pytest.approx(
        [0.435971, 0.110290], abs=1e-6
    )
    beliefs = asia.query({"asia": "yes", "dysp": "yes"})
    assert beliefs.evidence_probability == pytest.approx(0.004501375)
    assert [beliefs.marginals[name]["yes"] for name in ("tub", "bronc")] == pytest.approx(
        [0.087751, 0.811402], abs=1e-6
    )

    clinic = JunctionTree(examples.two_diseases())
    for evidence, expected in (
        ({"f1": "yes"}, [0.416008, 0.640497]),
        ({"f1": "yes", "f2": "yes"}, [0.173340, 0.962231]),
    ):
        assert [clinic.query(evidence).marginals[d]["yes"] for d in ("d1", "d2")] == pytest.approx(expected, abs=1e-6)
    first, second = information.next_tests(clinic.query(), ["d1", "d2"])
    assert [first.bits, second.bits] == pytest.approx([0.420978, 0.285044], abs=1e-6)
    assert (first.through, second.through) == (("d1", "d2"), ("d2",))
    assert set(clinic.tree.cliques) == {("d1", "d2", "f1"), ("d2", "f2")}
    assert clinic.tree.operations() == (8, 4, 12)


def test_stepping_is_the_same_propagation():
    junction = JunctionTree(examples.load("alarm"))
    evidence = {"BP": "LOW", "HRBP": "HIGH"}
    potentials = junction.entered(junction.initial, junction.network.observed(evidence))
    assert len(list(junction.steps(potentials))) == 2 * (len(junction.tree.cliques) - 1)
    np.testing.assert_array_equal(potentials, junction.query(evidence).potentials)
    assert not any(set(a) <= set(b) for a, b in itertools.permutations(junction.tree.cliques, 2))


def test_findings_that_pull_both_ways_do_not_underflow():
    """Half way through, one class leads by 1e477, which rescaling each message would round to certainty."""
    signs = [Table(f"s{k}", BINARY, [[0.9, 0.1], [0.1, 0.9]], ["class"]) for k in range(1001)]
    network = Network([Table("class", BINARY, [0.5, 0.5]), *signs])
    evidence = {sign.name: BINARY[k >= 500] for k, sign in enumerate(signs)}
    beliefs = JunctionTree(network).query(evidence)
    assert beliefs.marginals["class"]["yes"] == pytest.approx(0.9, abs=1e-9)
    assert beliefs.log_evidence == pytest.approx(500 * math.log(0.09) + math.log(0.5))
    assert elimination.posterior(network, ["class"], evidence).values[1] == pytest.approx(0.9, abs=1e-9)


def causes(priors):
    return [Table(f"d{k}", BINARY, [1 - p, p]) for k, p in enumerate(priors)]


def test_a_noisy_or_with_thirty_parents_stays_small():
    random = np.random.default_rng(0)
    priors, strengths = random.uniform(0.01, 0.1, 30), random.uniform(0.2, 0.9, 30)
    diseases = causes(priors)
    network = Network([*diseases, NoisyOr("f", [d.name for d in diseases], strengths, 0.001)])
    junction, off = JunctionTree(network), 0.999 * np.prod(1 - priors * strengths)
    assert sum(junction.tree.entries) < 300
    beliefs, off_if = junction.query({"f": "yes"}), off * (1 - strengths) / (1 - priors * strengths)
    assert beliefs.evidence_probability == pytest.approx(1 - off)
    assert [beliefs.marginals[d.name]["yes"] for d in diseases] == pytest.approx(priors * (1 - off_if) / (1 - off))
    assert set(beliefs.marginals) == set(network.variables)
    alone = priors / (1 - priors) * (1 - 0.999 * (1 - strengths))
    best = most_probable(network, {"f": "yes"})
    assert [name for name, state in best.states.items() if state == "yes"] == [f"d{alone.argmax()}", "f"]
    assert math.exp(best.log_probability) == pytest.approx(np.prod(1 - priors) * alone.max())
    assert information.gain(junction.query(), "f", ["d3", "d7"]).bits > 0
    with pytest.raises(InputError, match="name fewer targets"):
        information.gain(junction.query(), "f", [d.name for d in diseases])


def test_negative_findings_do_not_tie_their_causes_together():
    random, diseases = np.random.default_rng(0), causes([0.1] * 30)
    strengths, names = random.uniform(0, 0.02, (100, 30)), [d.name for d in diseases]
    network = Network([*diseases, *(NoisyOr(f"f{k}", names, row, 0.01) for k, row in enumerate(strengths))])
    found = elimination.posterior(network, ["d0"], {f"f{k}": "no" for k in range(100)}).values
    assert found[1] / found[0] == pytest.approx(np.prod(1 - strengths[:, 0]) / 9)


@pytest.mark.parametrize("seed", range(8))
def test_the_best_explanation_of_several_wide_noisy_ors(seed):
    random = np.random.default_rng(seed)
    nodes = causes(random.uniform(0.02, 0.5, 9))
    names = [node.name for node in nodes]
    nodes += [NoisyOr(f"f{k}", random.permutation(names)[:7].tolist(), random.random(7), 0.01) for k in range(4)]
    evidence = {"f0": "yes", "f1": "yes", "f2": BINARY[seed % 2]}
    best = most_probable(Network(nodes), evidence)
    assert math.exp(best.log_probability) == pytest.approx(sliced(enumerated(nodes), nodes, evidence).max())


def test_cost_is_linear_or_exponential_and_known_in_advance():
    model = HMM([0.5, 0.5], [[0.7, 0.3], [0.3, 0.7]], Categorical([[0.9, 0.1], [0.2, 0.8]]))
    network, evidence = examples.unrolled(model, 200), {f"O{t}": "0" for t in range(2, 201, 2)}
    hidden_first = [f"X{t}" for t in range(1, 201)]
    wide = elimination.plan(network, ["O1"], evidence, order=hidden_first, prune=False)
    assert wide.largest == 2**102
    with pytest.raises(InputError, match="GB of memory"):
        wide.run()
    assert elimination.plan(network, ["O1"], evidence, order=hidden_first).largest == 8
    assert elimination.plan(network, ["O1"], evidence, prune=False).largest == 4


def test_min_fill_takes_the_step_with_the_least_fill():
    network = examples.load("alarm")
    scopes = [(*parents, name) for name, parents in network.parents.items()]
    steps = list(Graph(scopes, network.sizes).eliminate())
    edges, left = {frozenset(pair) for scope in scopes for pair in itertools.combinations(scope, 2)}, set(network.nodes)
    for step in steps:
        near = {name: [other for other in left if {name, other} in edges] for name in left}
        fill = {name: {frozenset(pair) for pair in itertools.combinations(near[name], 2)} - edges for name in left}
        assert set(map(frozenset, step.fill)) == fill[step.variable]
        assert len(step.fill) == min(map(len, fill.values()))
        assert step.entries == math.prod(network.sizes[name] for name in [step.variable, *near[step.variable]])
        edges, left = edges | fill[step.variable], left - {step.variable}
    assert not left


def test_a_network_too_wide_is_refused_before_any_table_is_built():
    def cell(row, column):
        parents = [f"{r},{c}" for r, c in ((row - 1, column), (row, column - 1)) if min(r, c) >= 0]
        return Table(f"{row},{column}", BINARY, np.full([2] * (len(parents) + 1), 0.5), parents)

    with pytest.raises(InputError, match=r"too wide.*GB of memory"):
        JunctionTree(Network(cell(row, column) for row in range(40) for column in range(40)))


def test_impossible_evidence_names_just_the_findings_that_clash():
    with pytest.raises(InputError, match="impossible: tub=yes with either=no has probability 0"):
        JunctionTree(examples.load("asia")).query({"smoke": "no", "tub": "yes", "xray": "no", "either": "no"})


def test_samples_follow_the_posterior():
    beliefs, random = JunctionTree(examples.two_diseases()).query({"f1": "yes"}), np.random.default_rng(0)
    counts = np.zeros((2, 2))
    for _ in range(1500):
        counts[tuple(map(BINARY.index, beliefs.sample(["d1", "d2"], random).values()))] += 1
    np.testing.assert_allclose(counts / 1500, beliefs.joint(["d1", "d2"]).values, atol=0.04)


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([], "at least one variable"),
        (causes([0.1]) + causes([0.2]), "two nodes are called d0"),
        ([Table("a", BINARY, [0.5, 0.6])], "sums to 1.1"),
        ([Table("a", BINARY, [[1, 0], [0, 1]])], r"has shape \(2, 2\)"),
        ([Table("a", BINARY, [[1, 0], [0, 1]], ["a"])], "cycle, a -> a"),
        ([*causes([0.1]), NoisyOr("f", ["d00"], [0.5])], "did you mean d0"),
        ([*causes([0.1]), NoisyOr("f", ["d0"], [1.5])], "between 0 and 1"),
        ([*causes([0.1]), NoisyOr("f", ["d0"], [])], "a strength for each"),
        ([*causes([0.1]), NoisyOr("f", ["d0"], [0.5], states=("off", "on"))], "no d0 state 'on'"),
    ],
)
def test_bad_networks(nodes, message):
    with pytest.raises(InputError, match=message):
        Network(nodes)

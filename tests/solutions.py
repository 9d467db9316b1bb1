"""A plain solution to each exercise, written apart from the engine, and the edit that makes each known mistake."""

FORWARD = """
def forward(start, transition, emission, observations):
    alpha = np.zeros((len(observations), len(start)))
    for t in range(len(observations)):
        alpha[t] = (alpha[t - 1] @ transition if t else start) * emission[:, observations[t]]
        alpha[t] /= alpha[t].sum()
    return alpha
"""
BACKWARD = """
def backward(start, transition, emission, observations):
    beta = np.ones((len(observations), len(start)))
    for t in reversed(range(len(observations) - 1)):
        beta[t] = transition @ (emission[:, observations[t + 1]] * beta[t + 1])
        beta[t] /= beta[t].max()
    return beta
"""
MOMENTS = """
    totals = responsibilities.sum(axis=0)
    means = np.array([r @ x / total for r, total in zip(responsibilities.T, totals)])
    spreads = np.array([(x - m).T * r @ (x - m) / total for m, r, total in zip(means, responsibilities.T, totals)])
"""

SOLUTIONS = {
    "markov-counts": (
        """
def markov_counts(states, count, pseudocount):
    n = np.zeros((count, count))
    for i, j in zip(states, states[1:]):
        n[i, j] += 1
    return (n + pseudocount) / (n.sum(axis=1, keepdims=True) + count * pseudocount)
""",
        {
            "a transposed matrix": ("n[i, j]", "n[j, i]"),
            "a missing normalisation": (" / (", " # ("),
            "a dropped pseudocount": ("    n = np", "    pseudocount = 0\n    n = np"),
            "one pseudocount in the denominator": ("count * pseudocount", "pseudocount"),
        },
    ),
    "forward": (
        FORWARD,
        {
            "a transposed matrix": ("@ transition", "@ transition.T"),
            "an emission off by one step": ("observations[t]", "observations[max(t - 1, 0)]"),
            "a dropped start": ("else start", "else 1"),
            "a move before the first step": ("else start", "else start @ transition"),
            "underflow": ("alpha[t] /=", "#"),
        },
    ),
    "backward": (
        BACKWARD,
        {
            "a transposed matrix": ("transition @", "transition.T @"),
            "an emission off by one step": ("observations[t + 1]", "observations[t]"),
            "a step's own emission": ("return beta", "return beta * emission.T[observations]"),
            "underflow": ("beta[t] /=", "#"),
        },
    ),
    "posterior": (
        FORWARD
        + BACKWARD
        + """
def posterior(start, transition, emission, observations):
    model = start, transition, emission, observations
    gamma = forward(*model) * (lambda b: b / b.sum(axis=1, keepdims=True))(backward(*model))
    return gamma / gamma.sum(axis=1, keepdims=True)
""",
        {
            "a missing normalisation": ("return gamma /", "return gamma #"),
            "filtering, not smoothing": ("forward(*model) *", "forward(*model) #"),
            "a transposed matrix": ("model = start, transition", "model = start, transition.T"),
            "an emission counted twice": ("gamma = ", "gamma = emission.T[observations] * "),
            "underflow": ("alpha[t] /=", "#"),
        },
    ),
    "viterbi": (
        """
def viterbi(start, transition, emission, observations):
    scores, pointers = [start * emission[:, observations[0]]], []
    for symbol in observations[1:]:
        ways = scores[-1][:, None] * transition / scores[-1].max()
        pointers.append(ways.argmax(axis=0))
        scores.append(ways.max(axis=0) * emission[:, symbol])
    path = [scores[-1].argmax()]
    for pointer in reversed(pointers):
        path.append(pointer[path[-1]])
    return path[::-1]
""",
        {
            "no back-pointers": ("return path[::-1]", "return np.argmax(scores, axis=1)"),
            "a path left reversed": ("path[::-1]", "path"),
            "a transposed matrix": ("* transition", "* transition.T"),
            "underflow": (" / scores[-1].max()", ""),
        },
    ),
    "supervised-hmm": (
        """
def supervised_hmm(states, observations, lengths, count, symbols, pseudocount):
    start, moves, shows = (np.full(shape, pseudocount) for shape in (count, (count, count), (count, symbols)))
    firsts = set(np.cumsum(lengths) - lengths)
    for t, state in enumerate(states):
        start[state] += t in firsts
        moves[states[t - 1], state] += t not in firsts
        shows[state, observations[t]] += 1
    return tuple(table / table.sum(axis=-1, keepdims=True) for table in (start, moves, shows))
""",
        {
            "a dropped pseudocount": ("shape, pseudocount", "shape, 0.0"),
            "moves across sequences": ("t not in firsts", "t > 0"),
            "occupancy as the start": ("+= t in firsts", "+= 1"),
            "a transposed matrix": ("states[t - 1], state", "state, states[t - 1]"),
        },
    ),
    "crf-gradient": (
        """
def crf_gradient(node, edge, x, labels):
    own, link = np.exp(x @ node.T), np.exp(edge)
    unit = lambda v: v / v.sum()
    scaled = unit
    alpha, beta = [own[0]], [np.ones(len(edge))]
    for t in range(1, len(x)):
        alpha.append(scaled(alpha[-1] @ link * own[t]))
        beta.insert(0, scaled(link @ (own[-t] * beta[0])))
    single = [unit(a * b) for a, b in zip(alpha, beta)]
    nodes, edges = np.transpose(single) @ x, np.zeros(edge.shape)
    for t, label in enumerate(labels):
        nodes[label] -= x[t]
        if t:
            edges += unit(np.outer(alpha[t - 1], own[t] * beta[t]) * link)
            edges[labels[t - 1], label] -= 1
    return nodes, edges
""",
        {
            "a sign": ("return nodes, edges", "return -nodes, -edges"),
            "independent neighbours": ("edges += unit(", "edges += np.outer(single[t - 1], single[t]) #"),
            "a transposed matrix": ("return nodes, edges", "return nodes, edges.T"),
            "underflow": ("scaled = unit", "scaled = lambda v: v"),
        },
    ),
    "gaussian-m-step": (
        f"def gaussian_m_step(x, responsibilities):{MOMENTS}    return means, spreads",
        {
            "the wrong divisor": ("/ total", "/ len(x)"),
            "a missing normalisation": ("/ total", ""),
            "no centring": ("(x - m)", "x"),
        },
    ),
    "mixture-e-step": (
        """
def mixture_e_step(x, weights, means, variances):
    from scipy.stats import norm
    logs = np.log(weights) + np.array([norm.logpdf(x, m, np.sqrt(v)).sum(axis=1) for m, v in zip(means, variances)]).T
    joint = np.exp(logs - logs.max(axis=1, keepdims=True))
    return joint / joint.sum(axis=1, keepdims=True)
""",
        {
            "a missing normalisation": ("return joint /", "return np.exp(logs) #"),
            "dropped weights": ("np.log(weights) + ", ""),
            "a dropped constant": ("norm.logpdf(x, m, np.sqrt(v))", "(-((x - m) ** 2) / v / 2)"),
            "variances as deviations": ("np.sqrt(v)", "v"),
            "underflow": ("np.exp(logs -", "np.exp(logs) #"),
        },
    ),
    "floored-m-step": (
        f"def floored_m_step(x, responsibilities, floor):{MOMENTS}"
        "    return totals / len(x), means, np.maximum([np.diag(s) for s in spreads], floor)",
        {
            "a floor that is added": ("np.maximum", "np.add"),
            "a dropped floor": ("], floor)", "], 0)"),
            "a missing normalisation": ("totals / len(x)", "totals"),
        },
    ),
    "logistic-gradient": (
        """
def logistic_gradient(weights, x, labels, penalty):
    gradient = np.zeros(weights.shape)
    for row, label in zip(x, labels):
        p = np.exp(weights @ row - max(weights @ row))
        gradient += np.outer(p / p.sum(), row)
        gradient[label] -= row
    return gradient / len(x) + penalty * weights
""",
        {
            "a sign": ("return gradient", "return -gradient"),
            "a dropped penalty": (" + penalty * weights", ""),
            "a missing normalisation": (" / len(x)", ""),
            "underflow": (" - max(weights @ row)", ""),
        },
    ),
    "pca-residual": (
        """
def pca_residual(x, mean, components):
    x = x - mean
    return (x**2).sum(axis=1) - ((x @ components) ** 2).sum(axis=1)
""",
        {
            "no centring": ("x - mean", "x"),
            "a square root": (
                "return ",
                "return (lambda s: s ** 0.5)((x**2).sum(axis=1) - ((x @ components) ** 2).sum(axis=1)) #",
            ),
            "the projection": ("(x**2).sum(axis=1) - ", ""),
        },
    ),
    "ica-gradient": (
        """
def ica_gradient(unmixing, x):
    g = lambda s: 1 / (1 + np.exp(-s))
    return sum(np.outer(1 - 2 * g(unmixing @ row), row) + np.linalg.inv(unmixing.T) for row in x)
""",
        {
            "a transposed matrix": ("unmixing.T", "unmixing"),
            "a dropped determinant": (" + np.linalg.inv(unmixing.T)", ""),
            "a sign": ("1 - 2 *", "-1 + 2 *"),
        },
    ),
    "cusum": (
        """
def cusum(x, reference):
    out = [0]
    for value in x:
        out.append(max(0, out[-1] + value - reference))
    return out[1:]
""",
        {
            "no floor": ("max(0, ", "("),
            "a floor applied afterwards": ("return out[1:]", "return np.cumsum(x - reference).clip(0)"),
            "a dropped reference": (" - reference", ""),
            "a sign": ("- reference", "+ reference"),
        },
    ),
    "bellman-backup": (
        """
def bellman_backup(transition, reward, values, discount):
    return [reward[s] + discount * np.max([table[s] @ values for table in transition]) for s in range(len(values))]
""",
        {
            "a transposed matrix": ("table[s]", "table[:, s]"),
            "a dropped discount": ("discount * ", ""),
            "a discounted reward": ("reward[s]", "discount * reward[s]"),
            "an average over actions": ("np.max", "np.mean"),
        },
    ),
    "q-learning": (
        """
def q_learning(q, state, action, reward, next_state, terminal, step_size, discount):
    target = reward if terminal else reward + discount * q[next_state].max()
    q[state, action] += step_size * (target - q[state, action])
    return q
""",
        {
            "a future after the end": ("reward if terminal else ", ""),
            "the same action again": ("q[next_state].max()", "q[next_state, action]"),
            "a target in place of an error": (" - q[state, action]", ""),
            "a dropped discount": ("discount * ", ""),
        },
    ),
    "cartpole-model": (
        """
def cartpole_model(states, actions, next_states, rewards, count):
    transition = np.full((2, count, count), 1 / count)
    for a, s in set(zip(actions, states)):
        ends = next_states[(actions == a) & (states == s)]
        transition[a, s] = np.bincount(ends, minlength=count) / len(ends)
    earned = [rewards[next_states == s] for s in range(count)]
    return transition, [each.mean() if len(each) else 0 for each in earned]
""",
        {
            "empty rows": ("1 / count", "0.0"),
            "reward credited to the state left": ("rewards[next_states", "rewards[states"),
            "a missing normalisation": ("each.mean()", "each.sum()"),
        },
    ),
}

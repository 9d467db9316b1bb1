"""inferlab query"""

import math
from pathlib import Path
from typing import Any

import click

from inferlab.core.errors import InputError, unknown
from inferlab.tui.cli import completion, options, output


def _listed(texts: tuple[str, ...]) -> list[str]:
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


@click.command("query")
@click.argument(
    "source", metavar="NETWORK", default="-", shell_complete=completion.offer(completion.networks, or_file=True)
)
@click.option("--given", multiple=True, metavar="VARIABLE=STATE", help="A finding. Repeat it for more.")
@click.option("--show", multiple=True, metavar="VARIABLE,...", help="Print the marginals of these alone.")
@click.option(
    "--next-test", "targets", multiple=True, metavar="TARGET,...", help="Rank tests by what they say of these."
)
@click.option("--tests", multiple=True, metavar="VARIABLE,...", help="The tests to rank; by default, all else.")
@click.option("--most-probable", "explain", is_flag=True, help="Find the likeliest state of all variables together.")
@options.encoding
@options.as_json
def command(
    source: str,
    given: tuple[str, ...],
    show: tuple[str, ...],
    targets: tuple[str, ...],
    tests: tuple[str, ...],
    explain: bool,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Exact probabilities in a Bayesian network. NETWORK is a BIF file, or asia, alarm or syllabus."""
    from inferlab.core.io import bif
    from inferlab.core.networks import examples, information
    from inferlab.core.networks.junction_tree import JunctionTree
    from inferlab.core.networks.most_probable import most_probable

    if (targets or tests) and not _listed(targets):
        raise InputError("tests are ranked by what they say about some targets; name them with --next-test TARGET,...")
    bundled = source in examples.NAMES and not Path(source).is_file()
    if not bundled and source.isalpha() and not Path(source).exists():
        raise unknown("file or bundled network", source, examples.NAMES)
    network = examples.load(source) if bundled else bif.read(source, encoding, output.note)
    evidence = network.evidence(
        f for text in given for f in (_listed((text,)) if text.count("=") > 1 and "," in text else [text])
    )
    shown = network.named(_listed(show)) or network.variables
    beliefs = JunctionTree(network).query(evidence)
    result: dict[str, Any] = {
        "marginals": {name: beliefs.marginals[name] for name in shown},
        "evidence_probability": beliefs.evidence_probability,
        "log_evidence": beliefs.log_evidence,
    }
    if targets:
        if set(_listed(targets)) <= set(evidence):
            output.note("Every target is given, so no test can say more about them.")
        gains = information.next_tests(beliefs, _listed(targets), _listed(tests) or None)
        result["next_tests"] = [{"test": gain.test, "bits": gain.bits} for gain in gains]
    if explain:
        states, log_joint = most_probable(network, evidence)
        log_posterior = min(log_joint - beliefs.log_evidence, 0.0)
        result["most_probable"] = {
            "states": states,
            "probability": math.exp(log_posterior),
            "log_probability": log_posterior,
        }
    if as_json:
        output.print_json(result)
    else:
        _print(result, evidence, marginals=bool(show) or not (targets or explain))


def _print(result: dict[str, Any], evidence: dict[str, str], marginals: bool) -> None:
    if marginals:
        rows = [
            [name, state, f"{p:.6g}", "given" if name in evidence else ""]
            for name, marginal in result["marginals"].items()
            for state, p in marginal.items()
            if evidence.get(name, state) == state
        ]
        output.print_table(["variable", "state", "probability", ""], rows, left=(0, 1, 2, 3))
        click.echo()
    if "next_tests" in result:
        rows = [[gain["test"], f"{gain['bits']:.6f}"] for gain in result["next_tests"]]
        output.print_table(["next test", "bits"], rows, left=(0,))
        click.echo("" if rows else "No test is left unobserved.\n")
    if best := result.get("most_probable"):
        rows = [[name, state, "given" if name in evidence else ""] for name, state in best["states"].items()]
        output.print_table(["variable", "most probable", ""], rows, left=(0, 1, 2))
        click.echo(f"\nP(all of these | evidence) = {_chance(best['log_probability'])}")
    click.echo(f"P(evidence) = {_chance(result['log_evidence'])}")


def _chance(log: float) -> str:
    return f"{math.exp(log):.6g} (log {log:.6g})" if log > -700 else f"exp({log:.6f})"

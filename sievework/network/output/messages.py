"""The messages that describe a network."""

from typing import Any

from sievework.utils.formatting import format_count, format_list


def list_messages(summary: dict[str, Any], arcs: list[dict[str, Any]], label: str | None) -> tuple[str, ...]:
    variable_count = summary["variables"]
    if not arcs:
        objective = summary["score"].upper() + (" with the structure prior" if summary["arc_cost"] else "")
        message = f"No dependence among the {variable_count} variables is strong enough for an arc under {objective}."
        return (message if summary["converged"] else "The search stopped before it found an arc.", *summary["notes"])
    sentences = [
        f"The network has {variable_count} variables and {format_count(len(arcs), 'arc')}; "
        f"the strongest dependency is {_describe_arc(arcs[0])}."
    ]
    if label is not None:
        blanket = summary["markov_blanket"]
        statement = f"the Markov blanket of {label} is {format_list(blanket)}" if blanket else f"{label} has no arc"
        caveat = f" Other variables may still help to predict {label}." if len(blanket) < variable_count - 1 else ""
        sentences.append(f"In this model of the binned data, {statement}.{caveat}")
    undirected_count = summary["undirected_arcs"]
    undirected = format_count(undirected_count, "arc")
    caveat = f"; the data does not determine the direction of {undirected}" if undirected_count else ""
    return (*sentences, f"Arcs show dependence, not causation{caveat}.", *summary["notes"])


def _describe_arc(arc: dict[str, Any]) -> str:
    ends = f"between {arc['parent']} and {arc['child']}"
    if arc["association"]:
        return f"a {arc['sign']} association {ends} ({arc['association']})"
    return f"{ends}, and has no consistent sign" if arc["sign"] == "mixed" else ends

"""How a node's labels and an edge's type are stored among its properties.

The first label, or the edge's type, is stored as `type`, and further labels as `labels`. Cypher and
other graph databases also allow ordinary properties with those names, so two more keys are used:

- An ordinary `type` is stored as `property.type`, because every operation reads `type` as a label.
- An ordinary `labels` keeps its name, and the further labels are then stored as `cypher.labels`.
"""

from collections.abc import Sequence

from .properties import Properties

ORDINARY_TYPE = "property.type"
FURTHER_LABELS = "cypher.labels"


def is_label_list(value: object) -> bool:
    return type(value) is list and all(type(each) is str for each in value)


def with_labels(properties: Properties, labels: Sequence[str]) -> Properties:
    """Returns what is stored for an element with these ordinary properties and these labels."""
    stored: Properties = {"type": labels[0]} if labels else {}
    for key, value in properties.items():
        moves = key == "type" and (labels or type(value) is str)
        stored[ORDINARY_TYPE if moves else key] = value
    if "labels" in properties:
        if labels[1:] or is_label_list(properties["labels"]):
            stored[FURTHER_LABELS] = list(labels[1:])
    elif labels[1:]:
        stored["labels"] = list(labels[1:])
    return stored


def without_labels(stored: Properties, is_node: bool = True) -> Properties:
    """Returns an element's ordinary properties, by changing `stored`. It undoes `with_labels`."""
    if type(stored.get("type")) is str:
        del stored["type"]
    if ORDINARY_TYPE in stored:
        stored["type"] = stored.pop(ORDINARY_TYPE)
    if is_node and is_label_list(stored.get(FURTHER_LABELS)):
        del stored[FURTHER_LABELS]
    elif is_node and is_label_list(stored.get("labels")):
        del stored["labels"]
    return stored

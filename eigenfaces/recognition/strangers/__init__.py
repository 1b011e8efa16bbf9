"""From distances to `match` or `unknown`."""

from eigenfaces.recognition.strangers.rule import PLAIN, StrangerRule

__all__ = ["PLAIN", "StrangerRule"]

"""From distances to `match` or `unknown`. `score.py` says how, and `rule.py` joins the parts."""

from eigenfaces.recognition.strangers.rule import PLAIN, StrangerRule

__all__ = ["PLAIN", "StrangerRule"]

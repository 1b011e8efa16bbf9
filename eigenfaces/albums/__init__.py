"""Whole collections of photographs: grouping them by person, and finding labelling mistakes."""

"""Whole collections of photographs: grouping them by person, and finding the slips in their labels."""

"""From what the user points at to entries: for each picture, a path or an array, and a person."""

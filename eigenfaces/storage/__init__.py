"""Files, whatever they hold: safe writes, what may be replaced, downloads, delimited text and stored arrays."""

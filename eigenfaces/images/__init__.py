"""From entries to grey faces of one size."""

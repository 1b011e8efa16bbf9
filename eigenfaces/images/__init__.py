"""Pictures and sources in, grey faces of one size out."""

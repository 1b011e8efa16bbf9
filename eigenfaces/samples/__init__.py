"""Face sets to start with: the built-in synthetic people, and public downloads."""

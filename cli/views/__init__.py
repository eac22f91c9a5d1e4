"""How each result of `gca.api` looks in a terminal."""

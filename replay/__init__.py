"""The proof: re-execute recorded sessions under our rules and the authors', and audit bundles."""

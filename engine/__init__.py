"""Events, the store, providers, the concurrent runner and the simulated model."""

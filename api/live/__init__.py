"""Scoring and playing from a program that goes on running, such as a training loop."""

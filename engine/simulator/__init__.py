"""A simulated model, served over HTTP on loopback: for the demo, the tests and dry runs.

Its replies are seeded by each call's identity, so runs differ from one another while a request
that is sent again gets the same reply. It cannot act and it cannot judge: its scores mean nothing.
"""

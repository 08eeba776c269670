"""Keeps a sandbox's kernels, and runs cells in them for the host.

A connection carries one call: a line of JSON in, and lines of JSON out, each with a `kind`. The first is `refused` or
`accepted`, and the last of an accepted call is `done`. Closing the connection interrupts its cell. The other end is
the Java package `interpreter`. This code lives on in snapshots, so the protocol may only grow.
"""

ADDRESS = ("127.0.0.1", 49999)

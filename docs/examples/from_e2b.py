#!/usr/bin/env python3
"""A program for E2B's SDK, with nothing of Firepit in it:

python3 -m venv .venv && . .venv/bin/activate && pip install e2b
eval "$(firepit e2b env)"
python3 docs/examples/from_e2b.py
"""

from e2b import Sandbox

with Sandbox.create() as sandbox:
    sandbox.files.write("answer.py", "print(6 * 7)")
    sandbox.pause()
    resumed = Sandbox.connect(sandbox.sandbox_id)
    print(resumed.commands.run("python3 answer.py").stdout, end="")

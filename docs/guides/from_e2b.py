from e2b import Sandbox

with Sandbox.create() as sandbox:
    sandbox.files.write("answer.py", "print(6 * 7)")
    sandbox.pause()
    resumed = Sandbox.connect(sandbox.sandbox_id)
    print(resumed.commands.run("python3 answer.py").stdout, end="")

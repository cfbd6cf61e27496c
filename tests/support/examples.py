"""Run the examples of a Markdown page."""

import re
import subprocess


def blocks(markdown):
    """Blocks marked `python` or `sh`. `notest` after the language leaves one out."""
    return re.findall(r"^```(python|sh)\n(.*?)^```", markdown, re.DOTALL | re.M)


def run_examples(markdown, name):
    namespace = {"__name__": "__main__"}
    for language, code in blocks(markdown):
        if language == "python":
            exec(compile(code, name, "exec"), namespace)
        else:
            command = ["bash", "-eo", "pipefail", "-c", code]
            run = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
            assert run.returncode == 0, f"{code}\n{run.stderr}"

from toklab.core.processes import run_in_subprocess as run_in_subprocess

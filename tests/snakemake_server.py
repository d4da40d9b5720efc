"""Run Snakemake many times, and import its libraries only once. Those imports are most of the time of a short run.

Each line of the input is one request. A fork of this process runs it, and the exit code is written as a line.
Nothing of the project is imported here, so each run loads the code beside its own Snakefile. Its jobs are new
processes, as always.
"""

import gc
import json
import os
import sys
from importlib import import_module

from snakemake.cli import get_argument_parser, main

LIBRARIES = ("snakemake.workflow", "smart_open", "numpy", "pydantic.main", "PIL.Image")


def run(arguments, folder, env, output):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(env)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(output, os.O_WRONLY), 1)
    os.dup2(1, 2)
    sys.argv = ["snakemake", *arguments]
    main()  # It always ends with sys.exit.


if __name__ == "__main__":
    for library in LIBRARIES:
        import_module(library)
    get_argument_parser()  # This imports Snakemake's plug-ins.
    gc.freeze()
    for line in sys.stdin:
        if (child := os.fork()) == 0:
            run(**json.loads(line))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)

"""`mer-prep run` and `mer-prep fetch`: Snakemake, with our Snakefile and profiles, in any folder."""

import argparse
import io
import sys
from contextlib import redirect_stderr
from pathlib import Path

from mer_cache._shared.command_line import Parser
from mer_cache._shared.errors import InputError
from mer_prep.pipeline.paths import workflow_folder

PROFILE = "--workflow-profile"
DEMO_NOTE = "No --configfile was given, so this is the synthetic demo and not your own data."

HELP = {
    "run": """\
usage: mer-prep run [TARGET ...] [--configfile FILE] [options]

Run the workflow in this folder. Only what is missing or out of date is
computed. The results and the logs are written to results/.

  TARGET                   make only this result, such as results/bundles/NAME
                           (default: the config's targets); give it first
  --configfile FILE        your config (default: the synthetic demo)
  -c, --cores N            how many CPU cores to use (default: all)
  -n, --dry-run            list what would be computed, and stop
  --use-conda              run the jobs in pinned conda environments
  -R, --forcerun NAME ...  compute a stage (such as flow) or a result again
  --workflow-profile NAME  slurm submits the jobs to a SLURM cluster
  --unlock                 unlock the folder after a run was killed
""",
    "fetch": """\
usage: mer-prep fetch [--configfile FILE] [options]

Download the model weights that a config needs. A later run in this folder
then works without a network, for example on the nodes of a cluster.

  --configfile FILE        your config (default: the synthetic demo)
  --use-conda              also build the conda environments
  -n, --dry-run            list what would be downloaded, and stop
""",
}
COMMON_HELP = """\
  --verbose                show Snakemake's output in place of the progress;
                           give it twice to add Snakemake's debug messages
  --version                show the version and exit
  -h, --help               show this help and exit

All other options are passed to Snakemake. --snakemake-help lists them."""

# With these options, named as in Snakemake's parser, Snakemake's own output is wanted. It keeps the terminal.
DIRECT = """archive cleanup_metadata cleanup_shadow conda_cleanup_envs conda_create_envs_only container_cleanup_images
containerize d3dag dag debug delete_all_output delete_temp_output detailed_summary filegraph generate_unit_tests lint
list_changes list_conda_envs list_input_changes list_params_changes list_rules list_target_rules list_untracked logger
print_compilation report reporter rulegraph summary unlock"""


def run(command: str, words: list[str]) -> None:
    """`words` are the arguments after `run` or `fetch`. Snakemake runs in this process, which then exits."""
    parser = Parser(prog=f"mer-prep {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("-h", "--help", action="store_true")
    parser.add_argument("--snakemake-help", action="store_true")
    parser.add_argument("--verbose", action="count", default=0)
    ours = parser.parse_known_args(words)[0]
    if ours.help:
        print(HELP[command] + COMMON_HELP)
        return

    from snakemake.cli import args_to_api

    from mer_prep.cli.run.execution import run_and_report
    from mer_prep.config.files import read_yaml

    # `Pipeline` finds the results that are asked for by their paths in sys.argv.
    sys.argv = ["snakemake", "--help"] if ours.snakemake_help else _snakemake_command(command, words)
    snakemake_parser, args, remarks = _parse(command)
    if misplaced := [target for target in args.targets if target.endswith((".yaml", ".yml"))]:
        raise InputError(f"{misplaced[0]} is not a result. To use it as the config, write --configfile before it.")
    for file in args.configfile or ():
        read_yaml(Path(file))  # our message for a bad file is clearer than Snakemake's
    if any(getattr(args, option) for option in DIRECT.split()):
        sys.exit(0 if args_to_api(args, snakemake_parser) else 1)
    if not (args.configfile or args.config):
        print(DEMO_NOTE, file=sys.stderr)
    adds_output = args.printshellcmds or args.debug_dag or args.show_failed_logs
    verbose, args.verbose = bool(args.verbose or adds_output), args.verbose and ours.verbose != 1
    sys.exit(run_and_report(snakemake_parser, args, remarks, verbose))


def _snakemake_command(command: str, words: list[str]) -> list[str]:
    """Every word stays in its place, because an option such as --configfile takes all words up to the next option."""
    given = [part for word in words for part in (word.split("=", 1) if word.startswith(f"{PROFILE}=") else [word])]
    given = [_profile(word) if before == PROFILE else word for before, word in zip(["", *given], given, strict=False)]
    snakefile, targets = workflow_folder() / "Snakefile", ["fetch"] * (command == "fetch")
    return ["snakemake", "--snakefile", str(snakefile), PROFILE, _profile("default"), *targets, *given]


def _profile(name: str) -> str:
    """Snakemake would take any folder of that name, such as a `slurm` that holds logs, and ignore an unknown name."""
    for folder in (Path(name), Path("profiles", name), workflow_folder() / "profiles" / name):
        if any(folder.glob("config*.yaml")) or any(folder.glob("profile*.yaml")):
            return str(folder)
    if name == "none" or Path(name).is_file() or Path("profiles", name).is_file():
        return name
    raise InputError(f"there is no workflow profile {name!r}. Give slurm, or a folder that holds a config.yaml.")


def _parse(command: str) -> tuple[argparse.ArgumentParser, argparse.Namespace, str]:
    """Snakemake's parser, what it has made of sys.argv, and what it has printed meanwhile."""
    from snakemake.cli import parse_args

    try:
        with redirect_stderr(printed := io.StringIO()):
            parser, args = parse_args(sys.argv[1:])
        return parser, args, printed.getvalue()
    except SystemExit as ending:
        if not ending.code:
            raise
        # The cause follows more than a hundred lines of usage.
        cause = printed.getvalue().replace("Error: ", "error: ").partition("error: ")[2].strip().rstrip(".")
        no_slurm = "invalid choice: 'slurm'" in cause
        remedy = "Install the slurm extra of mer-pipeline." if no_slurm else f"See `mer-prep {command} --help`."
        print(f"error: {cause}. {remedy}", file=sys.stderr)
        raise
    except Exception as error:  # Snakemake has many classes of errors for a bad value or profile
        raise InputError(f"Snakemake cannot use these options: {error}") from error

"""The file of each conda environment, with the build of torch that the config asks for."""

import re
from functools import cache
from pathlib import Path

from mer_cache._shared.files import whole_file
from mer_cache._shared.torch_builds import INDEX
from mer_prep.pipeline.paths import STATE, workflow_folder


def environment_file(name: str, torch_build: str | None) -> Path:
    """Digests include only the shipped file, so another build of the same torch version reruns nothing."""
    shipped = workflow_folder() / "envs" / f"{name}.yaml"
    if name != "torch" or not torch_build:
        return shipped
    return _with_build(shipped, torch_build, (STATE / "envs" / f"torch-{torch_build}.yaml").absolute())


@cache
def _with_build(shipped: Path, build: str, path: Path) -> Path:
    """The copy is in the working folder, which a cluster's nodes share and which, unlike a package, can be written."""
    text = re.sub(r"(?m)^ +- torch(vision)?==\S+", rf"\g<0>+{build}", shipped.read_text())
    text = re.sub(r"(?m)^( +- )torch==", rf"\1--extra-index-url {INDEX}/{build}\n\g<0>", text)
    script = ".post-deploy.sh"  # which Snakemake looks for beside the file
    for file, contents in ((path.with_suffix(script), shipped.with_suffix(script).read_text()), (path, text)):
        if not file.exists() or file.read_text() != contents:
            with whole_file(file) as partial:
                partial.write_text(contents)
    return path

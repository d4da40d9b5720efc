"""What to do about a library that cannot be imported."""

AFFECTS_RESULTS = False

EXTRAS = {
    "prep": (
        "snakemake",
        "pydantic",
        "yaml",
        "python_calamine",
        "cv2",
        "av",
        "rich",
        "psutil",
        "simplejpeg",
        "numba",
        "jinja2",
        "PIL",
        "skimage",
        "matplotlib",
    ),
    "deep": ("ptlflow", "face_alignment"),
    "train": ("torch", "torchvision", "safetensors", "sklearn", "scipy", "threadpoolctl", "tqdm", "pydantic", "numba"),
    "dlib": ("dlib",),
}


def import_remedy(error: ImportError, likely: str = "prep") -> str:
    """`likely` is the extra to name for a library that is in several."""
    if any(library in str(error) for library in ("libGL", "libgthread", "libglib", "libxcb")):
        return (
            f"OpenCV needs a desktop library that this machine lacks ({error}). Run: "
            "pip uninstall -y opencv-python && pip install --force-reinstall --no-deps 'opencv-python-headless<4.14'"
        )
    for extra in (likely, *EXTRAS):
        if error.name in EXTRAS[extra]:
            return f"{error.name} is not installed. In a clone of mer-pipeline, run: pip install '.[{extra}]'"
    return str(error)

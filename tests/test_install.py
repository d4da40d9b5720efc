import shutil
import sys

from helpers import REPO, run

from mer_cache import open_bundle
from mer_cache._shared.install_hints import import_remedy


def test_init_and_run_take_the_real_videos_to_a_report_with_nothing_set(tmp_path, shared):
    (tmp_path / "videos").mkdir()
    for video in sorted((shared / "faces").iterdir())[:4]:  # a woman who poses, and three people who talk
        shutil.copyfile(video, tmp_path / "videos" / video.name)
    for arguments in (["init", "videos"], ["run", "--configfile", "my.yaml"]):
        run([sys.executable, "-c", "from mer_prep.cli import main; main()", *arguments], tmp_path)
    flows = open_bundle(tmp_path / "results/bundles/mine")["flow"]
    assert len(flows) == 4
    assert flows.description["recipe"][0]["settings"] == {"method": "mesh"}
    assert (tmp_path / "results/reports/bundles/mine.html").read_text().count("<article") == 4


def test_the_packages_keep_to_their_own_dependencies():
    def imported(module):
        return set(run([sys.executable, "-c", f"import sys, {module}; print(*sys.modules)"], REPO).split())

    assert not imported("mer_cache.cli") & {"mer_prep", "mer_train", "cv2", "torch", "yaml", "pydantic"}
    assert not imported("mer_train.cli, mer_train.evaluation.comparison_tables") & {"pydantic", "sklearn", "scipy"}
    assert not imported("mer_train.cli, mer_train.methods.svm") & {"mer_prep", "cv2", "torch"}
    assert not imported("mer_prep.pipeline.wiring, mer_prep.pipeline.ending") & {"mer_train", "cv2", "torch", "h5py"}


def test_a_missing_library_comes_with_its_remedy():
    assert "opencv-python-headless" in import_remedy(ImportError("libGL.so.1: cannot open shared object file"))
    assert "'.[deep]'" in import_remedy(ModuleNotFoundError(name="ptlflow"))
    assert "'.[train]'" in import_remedy(ModuleNotFoundError(name="numba"), "train")

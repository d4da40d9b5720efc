"""Landmarks by face-alignment: the S3FD detector and the 2D FAN network."""

from io import BytesIO
from pathlib import Path

import face_alignment
import numpy as np
import torch
from face_alignment.detection.sfd.net_s3fd import s3fd
from face_alignment.models import FAN

from mer_cache._shared.devices import torch_device
from mer_cache._shared.precision import full_precision
from mer_cache._shared.weights import loading
from mer_prep.face.detectors import Found
from mer_prep.face.detectors.search import Search


def load(weights: list[Path], device: str) -> Search:
    detector_file, network_file = weights
    device = torch_device(device)
    network = FAN(int(face_alignment.NetworkSize.LARGE))
    with loading(network_file, "FAN"):
        network.load_state_dict(torch.load(network_file, map_location="cpu", weights_only=True))
    # The library would put these tensors on the device that they were saved from, so it gets a copy from the CPU.
    copy = BytesIO()
    with loading(detector_file, "S3FD"):
        s3fd().load_state_dict(state := torch.load(detector_file, map_location="cpu", weights_only=True))
    torch.save(state, copy)
    copy.seek(0)

    class Aligner(face_alignment.FaceAlignment):
        # The library takes no path for this network, and would download it to a folder of its own.
        def _load_native(self, *_: object) -> torch.nn.Module:
            return network.to(device).eval()

    # On a GPU the library turns cuDNN's timing of algorithms on for the whole process, here and before each detection.
    with full_precision():
        aligner = Aligner(
            face_alignment.LandmarksType.TWO_D,
            device=device,
            face_detector_kwargs={"path_to_detector": copy},
            compile=False,  # compiling takes longer than a subject's few frames
        )
    detector = aligner.face_detector.face_detector
    detector.forward = full_precision()(detector.forward)

    @full_precision()
    def boxes(image: np.ndarray) -> np.ndarray:
        return np.array(aligner.face_detector.detect_from_image(image))

    @full_precision()
    def fit(image: np.ndarray, box: np.ndarray) -> Found:
        return Found(aligner.get_landmarks_from_image(image, [box])[0].astype(float))

    return Search(boxes, fit, smallest=32, close_up=128, sure=0.9)

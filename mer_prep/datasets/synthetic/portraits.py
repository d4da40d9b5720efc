"""The synthetic subjects: two public-domain portraits, varied in shape and tone.

The portraits are NASA's of Eileen Collins, shipped with scikit-image, and the US Navy's of Grace Hopper,
shipped with matplotlib. Their landmarks are model-labelled, by dlib.
"""

from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np

from mer_prep.datasets.synthetic.actions import bump
from mer_prep.face.crop import place_crop
from mer_prep.geometry.affine import pixel_grid, transform

FRAME_SHAPE = (360, 320)

_ASTRONAUT = """
    179 104 180 116 181 127 182 138 185 149 191 160 200 168 209 175 220 178 232 177 242 171 252 164
    260 154 265 144 268 132 270 121 272 109 186 94 192 88 200 87 209 89 216 92 236 94 244 91 252 91
    260 93 265 99 226 102 225 111 225 119 225 127 214 131 219 133 224 134 229 133 234 132 195 101 200 98
    207 99 212 104 206 104 200 104 238 105 243 100 250 101 255 104 250 106 244 106 200 139 209 139
    218 139 223 141 229 140 237 140 246 141 237 151 229 155 222 155 216 154 207 149 203 140 217 143
    223 144 229 143 243 142 229 150 223 150 217 149
"""
_HOPPER = """
    176 207 180 229 185 251 192 272 199 292 211 310 227 323 246 331 269 332 290 329 310 319 326 305
    339 286 347 265 351 242 353 219 354 194 186 192 191 175 206 167 223 166 239 171 279 167 295 160
    313 159 329 165 339 179 261 188 262 205 263 221 264 238 245 246 255 249 266 252 277 249 286 245
    207 198 215 192 225 190 236 195 226 198 216 200 290 192 298 185 308 185 318 190 309 192 299 193
    230 280 242 274 255 271 265 273 275 271 288 272 300 276 289 284 277 288 267 290 255 289 243 287
    234 280 255 278 266 279 276 277 295 277 276 278 266 280 255 279
"""
PORTRAITS = [
    ("skimage", "data/astronaut.png", _ASTRONAUT),
    ("matplotlib", "mpl-data/sample_data/grace_hopper.jpg", _HOPPER),
]


def portrait(index: int) -> tuple[np.ndarray, np.ndarray]:
    """A portrait as it is shipped, RGB uint8, and its 68×2 landmarks."""
    package, file, points = PORTRAITS[index % len(PORTRAITS)]
    spec = find_spec(package)  # finds the file without the second that importing the package takes
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"No module named {package!r}", name=package)
    image = cv2.imdecode(np.fromfile(Path(spec.origin).parent / file, np.uint8), cv2.IMREAD_COLOR_RGB)
    return image, np.array(points.split(), float).reshape(68, 2)


def subject_face(subject: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """A subject at rest, RGB uint8 with the eyes about 105 px apart, and the 68×2 landmarks."""
    rng = np.random.default_rng([seed, subject])
    image, landmarks = portrait(subject)
    to_source = place_crop(landmarks, FRAME_SHAPE, rng.uniform(0.31, 0.35), 0.36)
    stretch, lean = rng.uniform(0.92, 1.1), rng.normal(0, 0.03)
    middle = FRAME_SHAPE[0] / 2
    to_source = to_source @ np.array([[1, lean, -lean * middle], [0, stretch, (1 - stretch) * middle], [0, 0, 1]])
    placed = transform(np.linalg.inv(to_source), landmarks)

    # The jaw, cheeks, nose, mouth and brows are each pushed a little.
    centres, pushes = placed[[2, 5, 8, 11, 14, 19, 24, 30, 48, 54]], rng.normal(0, 4, (10, 2))

    def push(points: np.ndarray) -> np.ndarray:
        return np.sum([bump(points, c, 32) * p for c, p in zip(centres, pushes, strict=True)], axis=0)

    grid = pixel_grid(FRAME_SHAPE)
    points = transform(to_source, grid + push(grid)).astype(np.float32)
    face = cv2.remap(image, points, None, cv2.INTER_LANCZOS4, borderMode=cv2.BORDER_REFLECT) / 255
    landmarks = placed
    for _ in range(8):
        landmarks = placed - push(landmarks)

    face = face ** rng.uniform(0.8, 1.6) * rng.uniform(0.7, 0.95) * rng.uniform(0.92, 1.05, 3)
    # Enlarging a portrait leaves the skin smoother than any camera shows it.
    pores = cv2.GaussianBlur(rng.standard_normal(FRAME_SHAPE), (0, 0), 1.0)
    face *= 1 + 0.04 * pores[..., None]
    return np.rint(255 * face).clip(0, 255).astype(np.uint8), landmarks

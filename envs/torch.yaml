# Everything that runs a network: FAN, ptlflow and training.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - numpy==2.4.6
      - h5py==3.16.0
      - pydantic==2.14.4
      - pyarrow==27.0.0
      - av==19.2.0
      - simplejpeg==1.9.0
      - pillow==13.1.0
      - torch==2.14.1
      - torchvision==0.29.1
      - ptlflow==0.4.2
      - face-alignment==1.5.0
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - numba==0.68.1
      - tqdm==4.70.2

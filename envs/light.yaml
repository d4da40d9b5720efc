# Everything that runs no network and no dlib.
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
      - opencv-python-headless==4.13.0.92
      - av==19.2.0
      - simplejpeg==1.9.0
      - pillow==13.1.0
      - numba==0.68.1
      - jinja2==3.1.6
      - scikit-learn==1.9.1
      - tqdm==4.70.2
      - scikit-image==0.26.0
      - matplotlib==3.11.2

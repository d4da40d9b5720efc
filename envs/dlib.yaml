# Landmarks by dlib, which conda-forge has built and pip would compile.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - dlib=20.0.0=cpu*
  - numpy=2.4
  - pip
  - pip:
      - h5py==3.16.0
      - pydantic==2.14.4
      - opencv-python-headless==4.13.0.92
      - av==19.2.0
      - simplejpeg==1.9.0
      - pillow==13.1.0

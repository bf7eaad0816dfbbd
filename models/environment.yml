# PyTorch without CUDA is a tenth of the download. The rest comes from pyproject.toml.
channels: [conda-forge]
dependencies:
  - python=3.13
  - pytorch-cpu=2.14.1
  - pip

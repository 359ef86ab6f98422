# What ./dev would install with apt and pip, from conda-forge instead. See docs/development.md.
name: warpsan
channels:
  - conda-forge
  - nodefaults
dependencies:
  # To build and run
  - gcc=12
  - gxx=12
  - sysroot_linux-64>=2.34
  - cmake>=3.25
  - ninja
  - pkg-config
  - cli11=2.3
  - cpp-expected
  - elfutils
  - bzip2  # these three are named by the pkg-config files of elfutils
  - xz
  - zlib
  - fmt=9
  - lz4-c
  - nlohmann_json
  - xxhash
  - zstd
  - cuda-version=13.0
  - cuda-nvcc
  - cuda-cudart-dev
  - cuda-cccl
  - cuda-nvtx-dev
  # To test; the tests of the HTML page also need a Chromium, and are skipped without one
  - gtest
  - gmock
  - graphviz
  - jsonschema
  - cuda-nvdisasm
  - python>=3.11
  # To fuzz
  - clangxx=14
  - compiler-rt=14
  - llvm-tools=14
  # To lint; ./dev takes mypy and ruff with pip
  - git
  - clang-format=14
  - clang-tools=14
  - shellcheck
  - pip

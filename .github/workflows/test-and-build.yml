# This workflow passes actionlint, but has not yet run on GitHub.
name: Test and build

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15, windows-2025]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: sudo "$(command -v python)" packaging/bootstrap.py system
      - if: runner.os == 'macOS'
        run: brew install exiftool ffmpeg
      - if: runner.os == 'Windows'
        run: choco install --no-progress exiftool ffmpeg
      - if: runner.os == 'Linux'
        run: .ci/run
      - if: runner.os != 'Linux'
        run: python packaging/bootstrap.py test

  bundle:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, bundle: upright360, program: upright360 }
          - { os: macos-15, bundle: upright360.app, program: Contents/MacOS/upright360 }
          - { os: windows-2025, bundle: upright360, program: upright360.exe }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    env:
      BUNDLE: ${{ matrix.bundle }}
      PROGRAM: ${{ matrix.program }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - if: runner.os == 'Linux'
        run: sudo "$(command -v python)" packaging/bootstrap.py system
      - if: runner.os == 'Linux'
        name: Install torch without CUDA
        run: >
          pip install -c packaging/constraints.txt --no-deps torch torchvision
          --index-url https://download.pytorch.org/whl/cpu
      - run: pip install -c packaging/constraints.txt . pyinstaller
      - run: pyinstaller packaging/upright360.spec
      - name: Level the sample with the bundle
        run: '"dist/$BUNDLE/$PROGRAM" level resources/sample.jpg -o build/level.jpg'
      - name: Pack it, with its links and permissions
        run: tar -czf "upright360-$RUNNER_OS.tar.gz" -C dist "$BUNDLE"
      - uses: actions/upload-artifact@v6
        with:
          name: upright360-${{ runner.os }}
          path: upright360-*.tar.gz

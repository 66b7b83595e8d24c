name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tox:
    name: ${{ matrix.tox }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        tox: [py311-pyqt6, py313-pyside6]
        include:
          - { os: ubuntu-latest, tox: "lint,types,docs,bounds,package" }
          - { os: ubuntu-latest, tox: py311-lowest }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ startsWith(matrix.tox, 'py313') && '3.13' || '3.11' }}
      - name: Set up a screen and OpenGL
        if: runner.os != 'Linux'
        uses: pyvista/setup-headless-display-action@v4
      - if: runner.os == 'Linux'
        run: sh tools/check.sh -e ${{ matrix.tox }}
      - if: runner.os != 'Linux'
        run: |
          python -m pip install tox tox-uv
          python -m tox -e ${{ matrix.tox }}

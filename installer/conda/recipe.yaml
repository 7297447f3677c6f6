# It repackages the wheel, since conda-forge lacks three of the libraries that a build from source needs.
# installer/make-conda builds both.

context:
  version: ${{ env.get("MEMTIDE_VERSION") }}

package:
  name: memtide-profiler
  version: ${{ version }}

source:
  path: ../../build/packages/memtide_profiler-${{ version }}-py3-none-manylinux_2_28_x86_64.whl

build:
  script: python -m pip install --no-deps --no-index --no-compile ./*.whl
  python:
    version_independent: true
  # The probe is loaded into other people's programs, and must not get a search path.
  dynamic_linking:
    binary_relocation: false
  prefix_detection:
    ignore: true

requirements:
  host:
    - pip
    - python 3.13.*
  run:
    - __glibc >=2.28
    - python >=3.9
  ignore_run_exports:
    from_package:
      - python

tests:
  - script:
      - memtide run -o true.memtide -- true
      - python -c "import memtide; assert memtide.open('true.memtide').report().complete"

about:
  summary: Says why a job's memory grows, with the cause, the variable and the line to change

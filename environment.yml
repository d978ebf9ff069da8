# From the project's folder: micromamba create -f environment.yml
name: cod-lib
channels:
  - conda-forge
dependencies:
  - python=3.12
  - jupyterlab
  - numba<0.69
  - numpy>=2
  - pandas
  - papermill
  - pyarrow
  - scikit-learn
  - seaborn
  - pip
  - pip:
      - openml  # conda-forge's build holds NumPy below 2
      - --editable .

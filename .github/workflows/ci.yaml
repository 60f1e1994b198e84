name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: | # 3.15 is the default, and the Makefile finds 3.14
            3.14
            3.15
      - uses: actions/cache/restore@v6
        id: cifar10
        with:
          path: ~/cifar10
          key: cifar10-binary-1
      - name: Download CIFAR-10 for the short run on real data, which checks its hashes
        if: steps.cifar10.outputs.cache-hit != 'true'
        timeout-minutes: 90 # the second host can take an hour
        run: |
          download() { curl --fail --location --retry 3 --remove-on-error --remote-name --create-dirs --output-dir ~/cifar10 "$1/cifar-10-binary.tar.gz"; }
          download https://apache-mxnet.s3-accelerate.dualstack.amazonaws.com/gluon/dataset/cifar10 || download https://www.cs.toronto.edu/~kriz
      - uses: actions/cache/save@v6 # now, so that a failed test does not cost the download
        if: steps.cifar10.outputs.cache-hit != 'true'
        with:
          path: ~/cifar10
          key: cifar10-binary-1
      - run: mkdir -p ../shared && ln -s ~/cifar10 ../shared/data
      - run: .ci/run
        timeout-minutes: 30

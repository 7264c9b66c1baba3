#!/bin/sh
# Usage: install-libraries.sh EXTRA
# Installs what an extra needs into /opt/tvnn, without tvnn's code: the libraries get a layer of
# their own, which a change to the code neither rebuilds nor uploads again.
set -eu

project=$(mktemp -d)
cd "$project"
cp /opt/build/pyproject.toml .
touch README.md
/opt/tvnn/bin/pip install --no-cache-dir --constraint /opt/build/constraints.txt ".[$1]"
/opt/tvnn/bin/pip uninstall --yes tvnn
rm -r "$project"
# Test suites and C++ headers, which nothing here runs.
cd /opt/tvnn/lib/python3.*/site-packages
rm -rf pandas/tests pyarrow/tests pyarrow/include scipy/*/tests

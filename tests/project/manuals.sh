#!/bin/bash
# The man pages are clean.
# shellcheck source=tests/project/common.sh
. "$SOURCE_ROOT/tests/project/common.sh"

need mandoc
mandoc -Tlint "$SOURCE_ROOT"/man/*.[1-8]

#!/bin/sh
# Lists the subjects of the commits since a tag, oldest first.
exec git log --no-merges --reverse --format=%s --end-of-options "${1:?usage: changes.sh <tag>}..HEAD"

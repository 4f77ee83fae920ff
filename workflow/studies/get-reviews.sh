#!/usr/bin/env bash
# Writes 3,708 sentences of product reviews to FILE, from the source archive of vaderSentiment on PyPI (2.4 MB).
# Text from Hu and Liu 2004, rated by the raters of Hutto and Gilbert 2014; MIT licence.
set -euo pipefail
file=${1:?usage: get-reviews.sh FILE}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

echo "vaderSentiment==3.3.2 --hash=sha256:5d7c06e027fc8b99238edb0d53d970cf97066ef97654009890b83703849632f9" \
    >"$scratch/wanted.txt"
"${PYTHON:-python3}" -m pip download --quiet --no-deps --no-binary vaderSentiment --require-hashes \
    --requirement "$scratch/wanted.txt" --dest "$scratch"
tar -xzOf "$scratch"/*.tar.gz vaderSentiment-3.3.2/additional_resources/hutto_ICWSM_2014.tar.gz |
    tar -xzO hutto_ICWSM_2014/amazonReviewSnippets_GroundTruth.txt >"$scratch/reviews"
mkdir -p -- "$(dirname -- "$file")"
mv -- "$scratch/reviews" "$file"

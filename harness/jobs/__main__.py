import sys

from harness.jobs.worker import main

main(*sys.argv[1:])

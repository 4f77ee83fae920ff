# Needs the extra: pip install '.[slurm]'.
# The account, the partition and the GPU are set in the study file, under `cluster:`.
executor: slurm
jobs: 100
retries: 2
keep-going: true
latency-wait: 60
# With sacct, a cancelled job would count as running for ever.
slurm-status-command: squeue
# A preempted job that Slurm does not requeue would be awaited for ever.
slurm-requeue: true

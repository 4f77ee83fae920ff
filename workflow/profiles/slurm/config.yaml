# Needs the extra: pip install '.[slurm]'. Copy this folder to set your account and partition.
executor: slurm
jobs: 100
retries: 2
latency-wait: 60
# With sacct, a cancelled job would count as running for ever.
slurm-status-command: squeue
default-resources:
  mem_mb: 2000 * attempt
  runtime: 60 * attempt
  # slurm_account: my-account
  # slurm_partition: my-partition

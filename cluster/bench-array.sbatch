#!/usr/bin/env bash
# The benchmark as a job array. Further arguments go to mbmo bench. Submit it again to finish what is left.
#
#   sbatch cluster/bench-array.sbatch --out bench
#   mbmo bench --out bench     # afterwards, for the tables
#
#SBATCH --job-name=mbmo-bench
#SBATCH --array=1-32
#SBATCH --time=01:00:00
#SBATCH --cpus-per-task=1

exec mbmo bench --part "$SLURM_ARRAY_TASK_ID" "$SLURM_ARRAY_TASK_MAX" "$@"

#!/usr/bin/env bash
# The SVM study as a job array, from the checkout's root. At full size each task tunes one solver on one split,
# with a core for each trial of its batches. Submit it again to finish what is left.
#
#   sbatch cluster/svm-study-array.sbatch
#   python -m experiments.svm_study.report     # afterwards, for the tables
#
#SBATCH --job-name=mbmo-svm-study
#SBATCH --array=1-720
#SBATCH --time=4-00:00:00
#SBATCH --cpus-per-task=20

exec python -m experiments.svm_study.run --part "$SLURM_ARRAY_TASK_ID" "$SLURM_ARRAY_TASK_MAX" "$@"

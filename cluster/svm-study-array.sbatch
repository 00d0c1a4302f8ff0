#!/usr/bin/env bash
# The SVM study as a job array, from the checkout's root. At full size each task has two of the 1,080 runs, and
# a core for each trial of its batches. Submit it again to finish what is left.
#
#   sbatch cluster/svm-study-array.sbatch DATA_FOLDER
#   python experiments/svm_study/run.py DATA_FOLDER     # afterwards, for the tables
#
#SBATCH --job-name=mbmo-svm-study
#SBATCH --array=1-540
#SBATCH --time=4-00:00:00
#SBATCH --cpus-per-task=20

exec python experiments/svm_study/run.py --part "$SLURM_ARRAY_TASK_ID" "$SLURM_ARRAY_TASK_MAX" "$@"

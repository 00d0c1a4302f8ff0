#!/usr/bin/env bash
# Runs a command that can resume, and requeues itself shortly before its walltime until the command ends.
#
#   sbatch cluster/driver.sbatch mbmo tune DATA --cluster cluster/slurm.toml --budget 5000 --out run
#
#SBATCH --job-name=mbmo-driver
#SBATCH --time=08:00:00
#SBATCH --cpus-per-task=1
#SBATCH --signal=B:USR1@180
#SBATCH --requeue
#SBATCH --open-mode=append

"${@:?give the command to run}" &
driver=$! requeue=

# SIGTERM makes mbmo record what has finished and cancel its jobs.
trap 'requeue=yes; kill -TERM "$driver"' USR1
trap 'kill -TERM "$driver"' TERM

# A signal ends wait too.
while wait "$driver"; status=$?; kill -0 "$driver" 2>/dev/null; do :; done
if [[ $requeue ]]; then
    scontrol requeue "$SLURM_JOB_ID"
fi
exit "$status"

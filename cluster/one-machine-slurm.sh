#!/usr/bin/env bash
# A private SLURM on this machine's loopback interface, for trying profiles and jobs. Run it as root, with
# Debian's packages slurmctld, slurmd, slurm-client and munge.
#
#   cluster/one-machine-slurm.sh start /tmp/slurm
#   export SLURM_CONF=/tmp/slurm/slurm.conf
#   cluster/one-machine-slurm.sh stop /tmp/slurm
set -euo pipefail

if [[ $# != 2 || ! $1 =~ ^(start|stop)$ ]]; then
    echo "usage: $0 start|stop FOLDER" >&2
    exit 2
fi
folder=$(realpath --canonicalize-missing -- "$2")
if [[ ! $folder =~ ^[[:alnum:]/._-]+$ ]]; then
    echo "SLURM's configuration cannot quote $folder; choose a plain path" >&2
    exit 2
fi
port=${SLURM_PORT:-16817}
export SLURM_CONF=$folder/slurm.conf

within_a_minute() {
    for _ in {1..300}; do
        "$@" && return
        sleep 0.2
    done
    echo "timed out on: $*; see the logs in $folder" >&2
    return 1
}
node_is_idle() { [[ $(sinfo --noheader --format=%t 2>/dev/null) == idle ]]; }
queue_is_empty() { [[ -z $(squeue --noheader 2>/dev/null) ]]; }
has_ended() { [[ ! $(ps -o stat= -p "$1") =~ ^[^Z] ]]; }

start() {
    mkdir -p "$folder"/{state,spool}
    (umask 077 && head -c 128 /dev/urandom >"$folder/munge.key")
    cat >"$SLURM_CONF" <<CONF
ClusterName=mbmo
SlurmctldHost=$(hostname --short)(127.0.0.1)
SlurmctldPort=$port
SlurmdPort=$((port + 1))
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$folder/munge.socket,cred_expire=5
StateSaveLocation=$folder/state
SlurmdSpoolDir=$folder/spool
SlurmctldPidFile=$folder/slurmctld.pid
SlurmdPidFile=$folder/slurmd.pid
SlurmctldLogFile=$folder/slurmctld.log
SlurmdLogFile=$folder/slurmd.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
GresTypes=gpu,scratch
NodeName=node NodeHostname=$(hostname --short) NodeAddr=127.0.0.1 CPUs=8 RealMemory=64000 Gres=gpu:2,scratch:100
PartitionName=main Nodes=node Default=YES MaxTime=INFINITE State=UP
PartitionName=short Nodes=node MaxTime=1 State=UP
CONF
    # Two harmless devices stand in for GPUs, so that SLURM allots them and sets CUDA_VISIBLE_DEVICES.
    printf 'Name=gpu File=%s\n' /dev/null /dev/zero >"$folder/gres.conf"
    echo 'Name=scratch Count=100' >>"$folder/gres.conf"
    munged --force --key-file="$folder/munge.key" --socket="$folder/munge.socket" \
        --pid-file="$folder/munged.pid" --log-file="$folder/munged.log" --seed-file="$folder/munged.seed"
    slurmctld -c
    slurmd -N node
    within_a_minute node_is_idle
    echo "export SLURM_CONF=$SLURM_CONF"
}

stop() {
    if [[ -f $folder/slurmctld.pid ]] && scancel --partition=main && scancel --partition=short; then
        within_a_minute queue_is_empty || true
    fi
    for daemon in slurmd slurmctld munged; do
        # A process number that was left in the file may belong to something else by now.
        if pid=$(cat "$folder/$daemon.pid" 2>/dev/null) && [[ $(ps -o comm= -p "$pid") == "$daemon" ]]; then
            kill "$pid"
            within_a_minute has_ended "$pid"
        fi
    done
}

"$1"

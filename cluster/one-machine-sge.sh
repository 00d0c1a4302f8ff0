#!/usr/bin/env bash
# Run a command beside a private Grid Engine, for trying profiles and jobs. Run it as root, with Debian's packages
# gridengine-master, gridengine-exec, gridengine-client and iproute2.
#
#   cluster/one-machine-sge.sh mbmo tune --demo --cluster cluster/sge.toml
#
# Grid Engine cannot be told to listen on loopback alone, so all of this gets a network that has nothing else.
# The daemons and their jobs end with the command.
set -euo pipefail

if [[ $# == 0 ]]; then
    echo "usage: $0 COMMAND..." >&2
    exit 2
fi
if [[ $$ != 1 ]]; then
    SGE_ROOT=$(mktemp -d)
    trap 'rm -rf "$SGE_ROOT"' EXIT
    SGE_ROOT=$SGE_ROOT unshare --net --uts --pid --mount-proc --kill-child "$0" "$@"
    exit
fi

export SGE_CELL=default MBMO_TEST_SGE=1
shared=/usr/share/gridengine
tools=/usr/lib/gridengine
common=$SGE_ROOT/default/common

within_a_minute() {
    for _ in {1..300}; do
        "$@" &>/dev/null && return
        sleep 0.2
    done
    echo "timed out on: $*" >&2
    cat "$SGE_ROOT"/qmaster/messages "$SGE_ROOT"/execd/*/messages >&2
    return 1
}
queues_are_up() { [[ $(qselect | wc -l) == 2 && -z $(qselect -qs u 2>/dev/null) ]]; }
edited() { sed -E "$1" >"$SGE_ROOT/edited" && echo "$SGE_ROOT/edited"; }

start() {
    ip link set lo up
    hostname node
    echo "127.0.0.1 node localhost" >"$SGE_ROOT/hosts"
    mount --bind "$SGE_ROOT/hosts" /etc/hosts

    mkdir -p "$common" "$SGE_ROOT"/{spool,qmaster,execd}
    ln -s /var/lib/gridengine/{bin,lib,util,utilbin} "$SGE_ROOT"
    echo node >"$common/act_qmaster"
    sed -E "s|sgeadmin|none|; s|/var/spool/gridengine|$SGE_ROOT|; s|spooldb|spool|" \
        $shared/default-bootstrap >"$common/bootstrap"
    $tools/spoolinit berkeleydb libspoolb "$SGE_ROOT/spool" init
    $tools/spooldefaults configuration "$(edited "s|/var/spool/gridengine|$SGE_ROOT|
        s|^(min_.id).*|\1 0|; s|^(mailer).*|\1 /bin/true|; s|00:00:40|00:00:02|" <$shared/default-configuration)"
    $tools/spooldefaults complexes $shared/util/resources/centry
    $tools/spooldefaults usersets $shared/util/resources/usersets
    $tools/spooldefaults managers root

    sge_qmaster
    within_a_minute qconf -as node
    qconf -Msconf "$(qconf -ssconf | edited 's|^(schedule_interval).*|\1 0:0:1|')"
    env -i PATH=/usr/sbin:/usr/bin SGE_ROOT="$SGE_ROOT" sge_execd # or its jobs would inherit this environment
    qconf -Aq "$(qconf -sq | edited 's/^(qname).*/\1 main/; s/^(hostlist).*/\1 node/; s/^(slots).*/\1 4/
        s/^(load_thresholds|pe_list).*/\1 NONE/')"
    qconf -Aq "$(qconf -sq main | edited 's|^(qname).*|\1 short|; s|^(h_rt).*|\1 0:1:0|')"
    within_a_minute queues_are_up
}

start >/dev/null
"$@"

#!/usr/bin/env bash
# Runs a command beside a Slurm cluster of one node, in the current folder. Call it in new network, mount, pid and UTS
# namespaces: they keep the daemons from the machine's network and cgroups, and end them afterwards.
set -euo pipefail

hostname localhost
ip link set lo up
# Without any address but loopback's, Slurm's lookups find nothing.
ip address add 127.0.0.2/8 dev lo
mount -t tmpfs none /sys/fs/cgroup
mkdir -p slurm/{state,spool}
export SLURM_CONF=$PWD/slurm/slurm.conf
cat >"$SLURM_CONF" <<CONF
ClusterName=local
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket=$PWD/slurm/munge.socket
StateSaveLocation=$PWD/slurm/state
SlurmdSpoolDir=$PWD/slurm/spool
SlurmctldPidFile=$PWD/slurm/controller.pid
SlurmdPidFile=$PWD/slurm/node.pid
SlurmctldLogFile=$PWD/slurm/controller.log
SlurmdLogFile=$PWD/slurm/node.log
ProctrackType=proctrack/linuxproc
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=4
PartitionName=all Nodes=ALL Default=YES State=UP
CONF
echo CgroupPlugin=cgroup/v1 >slurm/cgroup.conf
mungekey --keyfile slurm/munge.key
munged --force --key-file slurm/munge.key --socket slurm/munge.socket --pid-file slurm/munge.pid \
    --log-file slurm/munge.log --seed-file slurm/munge.seed 2>/dev/null
slurmctld
slurmd
timeout 60 sh -c 'until sinfo --noheader --states=idle | grep -q localhost; do sleep 0.2; done'
"$@"

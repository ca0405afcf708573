#!/usr/bin/env bash
# sbatch -n RANKS [flags of sbatch] slurm/run.sh [TABLE] [flags of fcs-hpc run]
#
# One run on all of the job's tasks. It checkpoints beside --out (default: run-JOB.h5), and
# requeues itself shortly before the time limit, and when it is preempted.
# FCS_HPC_LAUNCHER replaces the launcher.
#SBATCH --job-name=fcs-hpc-run
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

if [[ -z ${SLURM_JOB_ID-} ]]; then
    echo "fcs-hpc: This is a job script. Submit it: sbatch -n 64 $0 TABLE" >&2
    exit 2
fi
# SLURM runs a copy of this file, and knows where the original lies.
here=$(dirname "$0")
if [[ ! -f $here/environment.sh ]]; then
    for pause in 0 10 30; do # a busy controller drops requests
        sleep $pause
        here=$(scontrol show job "$SLURM_JOB_ID" | sed -n 's/^ *Command=//p') && break
    done
    here=${here%%/run.sh*}
fi
[[ -f $here/environment.sh ]] || here=slurm
source "$here/environment.sh"

# One task of an array has the array's own number, which commands take for all tasks.
job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}${SLURM_ARRAY_TASK_ID:+_$SLURM_ARRAY_TASK_ID}
scontrol() {
    for pause in 0 5 15; do
        sleep $pause
        command scontrol "$@" && return
    done
}
job_field() {
    scontrol show job "$job" | sed -n "s|.* $1=\([^ ]*\).*|\1|p" | head -1
}
# A job that was submitted from another has that one's variables too, and srun would obey them.
cpus=$(job_field CPUs/Task) || true
export SLURM_CPUS_PER_TASK=${cpus:=${SLURM_CPUS_PER_TASK:-1}}
unset SLURM_TRES_PER_TASK SLURM_TRES_BIND SLURM_CPUS_PER_GPU "${!SLURM_CPU_BIND@}"
[[ -z ${SLURM_MEM_PER_CPU-} || -z ${SLURM_MEM_PER_NODE-} ]] || unset SLURM_MEM_PER_{CPU,NODE}

# Only the job's first start may overwrite; a later one would drop its own work.
start=--resume
arguments=(--out "run-$SLURM_JOB_ID.h5" --jobs "$cpus")
for argument; do
    if [[ $argument != --overwrite ]]; then
        arguments+=("$argument")
    elif ((${SLURM_RESTART_COUNT:-0} == 0)); then
        start=--overwrite
    fi
done

mpi_vendor() {
    "$python" -c 'import mpi4py; mpi4py.rc.initialize = False
from mpi4py import MPI; print(MPI.get_vendor()[0])' 2>/dev/null
}
if [[ -n ${FCS_HPC_LAUNCHER-} ]]; then
    read -ra launcher <<<"$FCS_HPC_LAUNCHER"
elif [[ $(mpi_vendor) != "Open MPI" ]]; then
    plugin=$(scontrol show config | sed -n 's/^MpiDefault *= *\(cray_shasta\)/\1/p') || true
    launcher=(srun --mpi="${SLURM_MPI_TYPE:-${plugin:-pmi2}}" --kill-on-bad-exit)
elif command -v mpirun >/dev/null; then
    launcher=(mpirun --bind-to none)
else
    launcher=(srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit)
fi

# srun does not inherit the CPUs from the job. mpirun's own srun must not: it starts one task for
# all the ranks of a node.
unset SRUN_CPUS_PER_TASK
[[ ${launcher[0]##*/} != srun ]] || export SRUN_CPUS_PER_TASK=$cpus
export SLURM_EXPORT_ENV=ALL

"${launcher[@]}" "$python" -m fcs_hpc.run "${arguments[@]}" "$start" --requeue &
for signal in INT TERM USR1; do
    trap "kill -$signal $! 2>/dev/null || true" $signal
done
# A signal ends a wait, and not the launcher.
while kill -0 $! 2>/dev/null; do wait $! || true; done
status=0
wait $! || status=$?

# Preemption may end the launcher before rank 0 can requeue the job.
if ((status)) && [[ $(job_field PreemptTime) == [0-9]* ]] &&
    [[ $(job_field Restarts) == "${SLURM_RESTART_COUNT:-0}" ]]; then
    echo "The job was preempted. Requeueing job $job, which will carry on." >&2
    scontrol requeue "$job"
fi
exit $status

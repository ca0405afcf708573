#!/usr/bin/env bash
# sbatch slurm/grid.sh [WORKFLOW [OUT]] [flags of fcs-hpc grid]
#
# This job is the driver. It submits the workers as site.toml says, and requeues itself shortly
# before its own time limit, and when it is preempted. Its own partition, account and limits are
# flags of sbatch.
#SBATCH --job-name=fcs-hpc-grid
#SBATCH --ntasks=1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# SLURM runs a copy of this file, and knows where the original lies.
here=$(dirname "$0")
if [[ ! -f $here/environment.sh ]]; then
    for pause in 0 10 30; do # a busy controller drops requests
        sleep $pause
        here=$(scontrol show job "${SLURM_JOB_ID-}" | sed -n 's/^ *Command=//p') && break
    done
    here=${here%%/grid.sh*}
fi
[[ -f $here/environment.sh ]] || here=slurm
source "$here/environment.sh"

arguments=("$here/../workflows/paper.toml")
if [[ ${1:--} != -* ]]; then
    arguments=("$1")
    shift
fi
if [[ ${1:--} != -* ]]; then
    arguments+=(--out "$1")
    shift
fi
exec "$python" -m fcs_hpc grid "${arguments[@]}" --slurm --requeue --site "$here/site.toml" "$@"

#!/usr/bin/env bash
# One server over every GPU of a job, with a task for each. The arguments are gradport-server-mpi's:
#
#   sbatch deploy/slurm/server-mpi.sbatch --listen :50051 --token-file tokens --data-dir /scratch/data
#
# The job's output names the node to connect to. Give as many tasks as GPUs on each node.
#SBATCH --job-name=gradport-server
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gres=gpu:4
#SBATCH --open-mode=append
set -euo pipefail

echo "the server is on $(hostname)"
# Without --kill-on-bad-exit the other ranks could wait for a dead one until the job's time is up.
# A node whose GPU is broken must fail, and not hold all the others up with its CPU.
exec srun --mpi="${SLURM_MPI_TYPE:-pmix}" --kill-on-bad-exit \
  gradport-server-mpi --device "${GRADPORT_DEVICE:-gpu}" "$@"

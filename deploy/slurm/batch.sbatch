#!/usr/bin/env bash
# One shard of `gradport batch` in each task of an array. The arguments are that command's:
#
#   sbatch --wait deploy/slurm/batch.sbatch model.gp --inputs table.csv --points points.npy --out run
#   gradport batch merge run
#
# A task that is stopped goes on from its last chunk when it runs again. To run only some of eight
# shards again: GRADPORT_SHARDS=8 sbatch --array=2,5 ...
#SBATCH --job-name=gradport
#SBATCH --array=0-7
#SBATCH --gres=gpu:1
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail

# A node whose GPU is broken must fail, and not go on slowly with other last bits.
exec gradport batch --device "${GRADPORT_DEVICE:-gpu}" "$@"

#!/usr/bin/env bash
# Tunes a job on eight GPUs of a Slurm cluster, and merges the results: slurm.sh JOB DATABASE
set -euo pipefail
export JOB=$1 DATABASE=$2 SHARDS=8

# Each task has a database of its own, so a task that is requeued resumes.
# shellcheck disable=SC2016
tuning=$(sbatch --parsable --array=0-$((SHARDS - 1)) --gpus=1 --cpus-per-task=16 --requeue --wrap \
  'redtune tune "$JOB" --db "$DATABASE.$SLURM_ARRAY_TASK_ID" --shard "$SLURM_ARRAY_TASK_ID/$SHARDS"')
# shellcheck disable=SC2016
sbatch --dependency="afterok:${tuning%%;*}" --wrap 'redtune merge "$DATABASE".[0-9]* -o "$DATABASE"'

#!/bin/bash
#SBATCH --gpus=1 --cpus-per-task=8 --time=04:00:00 --requeue
#SBATCH --signal=B:TERM@60
# Submit it again, as often as it takes: each job goes on where the last one stopped.
#   sbatch job.sbatch study.toml runs/study Qwen/Qwen3-8B
set -eu
settings=$1 run=$2 model=$3
port=$((20000 + ${SLURM_JOB_ID:-0} % 10000))

vllm serve "$model" --host 127.0.0.1 --port "$port" &

here=(--base-url "http://127.0.0.1:$port/v1" --wait --workers 64)
# With exec, Slurm's SIGTERM reaches Mulligan. Slurm ends the server along with the job.
if [[ -e $run/run.sqlite ]]; then
    exec mulligan resume "$run" "${here[@]}"
fi
exec mulligan run "$settings" --model "$model" --out "$run" "${here[@]}"

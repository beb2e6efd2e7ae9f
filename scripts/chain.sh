#!/usr/bin/env bash
# Train SAU's whole system for one language pair: regressor, predictor, estimator, ensemble.
# After an interruption, the same command resumes from the first unfinished step.
#
#   scripts/chain.sh PAIR QE_DATA OUTPUT PARALLEL...
#   scripts/chain.sh zh-en data/ccmt/zh-en runs/zh-en data/parallel
#
# QE_DATA is a directory with train.* and dev.* files, and PARALLEL is passed to `sauqe prepare`.
# These variables change the defaults:
#
#   REGRESSOR_CONFIG, PREDICTOR_CONFIG          configs/sau-quick.yaml, configs/predictor-compact.args
#   PREPARE, REGRESSOR, PREDICTOR, ESTIMATOR    more flags for each step
#   NAME                                        the ensemble's name, sau-PAIR
set -euo pipefail

if (($# < 4)); then
  sed -n '2,/^$/s/^# \{0,1\}//p' "$0" >&2
  exit 2
fi
pair=$1 qe_data=$2 output=$3
shift 3

root=$(cd "$(dirname "$0")/.." && pwd)
PATH=$PATH:$root/.venv/bin
name=${NAME:-sau-$pair}
regressor_config=${REGRESSOR_CONFIG:-$root/configs/sau-quick.yaml}
predictor_flags=$(tr '\n' ' ' <"${PREDICTOR_CONFIG:-$root/configs/predictor-compact.args}")
read -ra regressor <<<"${REGRESSOR:-}"
read -ra prepare <<<"--vocabulary-size 12000 ${PREPARE:-}"
read -ra predictor <<<"$predictor_flags ${PREDICTOR:-}"
read -ra estimator <<<"${ESTIMATOR:-}"

# Run a step unless it has finished. A step that finished with other arguments stops the chain.
run_step() {
  local marker=$output/$1.done
  echo "== $1" >&2
  shift
  if [[ ! -e $marker ]]; then
    "$@"
    echo "${*//"$root"/}" >"$marker"
  elif [[ $(<"$marker") != "${*//"$root"/}" ]]; then
    echo "chain.sh: error: $output had other arguments (see $marker); use a new directory" >&2
    exit 1
  fi
}

mkdir -p "$output"

# This step is first because it is fast and detects invalid data.
run_step prepare sauqe prepare "$@" --pair "$pair" --exclude "$qe_data" \
  "${prepare[@]}" -o "$output/parallel"

run_step regressor comet-train --cfg "$regressor_config" ${regressor[@]+"${regressor[@]}"} \
  --sau.train_data "$qe_data" --sau.validation_data "$qe_data" --output "$output/regressor"

run_step predictor fairseq-train "$output/parallel" --user-dir "$root/fairseq_plugins" \
  "${predictor[@]}" --save-dir "$output/predictor"

run_step estimator comet-train --cfg "$root/configs/qe-brain.yaml" ${estimator[@]+"${estimator[@]}"} \
  --qe_brain.predictor "$output/predictor/checkpoint_best.pt" \
  --qe_brain.train_data "$qe_data" --qe_brain.validation_data "$qe_data" --output "$output/estimator"

run_step ensemble sauqe ensemble "$output/regressor/model" "$output/estimator/model" \
  --dev "$qe_data" --name "$name"

if [[ -e $qe_data/dev.source ]]; then
  dev=(-s "$qe_data/dev.source" -t "$qe_data/dev.target")
else
  dev=(-s "$qe_data/dev.src" -t "$qe_data/dev.mt")
fi
run_step score comet-score "${dev[@]}" --model "$name" --only_system --to_json "$output/dev.json"
sauqe evaluate --pred "$output/dev.json" --gold "$qe_data/dev.hter" "${dev[@]:0:2}"

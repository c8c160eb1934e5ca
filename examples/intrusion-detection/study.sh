#!/usr/bin/env bash
# The REDNN study: plain, REDNN and adversarial training of one network, side by side.
# usage: study.sh BENIGN.csv ATTACK.csv FOLDER [PART...]
set -euo pipefail
all_parts=(summary attacks flips depth width epochs)
if (($# < 3)); then
    echo "usage: $0 BENIGN.csv ATTACK.csv FOLDER [${all_parts[*]}]" >&2
    exit 2
fi
benign=$1 attack=$2 out=$3 parts=("${@:4}")
((${#parts[@]})) || parts=("${all_parts[@]}")
tempr=${TEMPR:-$(dirname "$0")/../../build/tempr}
budget=${EPS:-0.2} attacked_rows=${ROWS:-1000}
read -ra extra <<<"${TRAIN_OPTIONS:-}"
methods=(standard rednn adversarial)
test_files=("benign=$out/test-benign.csv" "attack=$out/test-attack.csv")

# split_file FILE CLASS: a seeded fifth of the rows is for testing.
split_file() {
    xz -dcf -- "$1" | gzip -dcf | awk -v train="$out/train-$2.csv" -v test="$out/test-$2.csv" '
        BEGIN { srand(1) }
        NR == 1 { print >train; print >test; next }
        { print >(rand() < 0.2 ? test : train) }'
}

# flip_labels PERCENT: each training row changes its class with that chance.
flip_labels() {
    awk -v share="$1" -v benign="$out/flipped-benign.csv" -v attack="$out/flipped-attack.csv" '
        BEGIN { srand(2) }
        NR == 1 { print >benign; print >attack }
        FNR > 1 { print >((NR == FNR) != (100 * rand() < share) ? benign : attack) }
    ' "$out/train-benign.csv" "$out/train-attack.csv"
}

# train NAME METHOD ROWS [OPTION...]: writes NAME-METHOD.onnx, .json and .cost.
train() {
    local stem=$out/$1-$2 options=(--method "$2" --column-scaling log)
    [[ $2 != adversarial ]] || options+=(--eps "$budget")
    /usr/bin/time -f '%e %M' -o "$stem.cost" "$tempr" train "benign=$out/$3-benign.csv" \
        "attack=$out/$3-attack.csv" --test "${test_files[0]}" --test "${test_files[1]}" \
        --arch mlp "${options[@]}" "${extra[@]}" "${@:4}" -o "$stem.onnx" --json >"$stem.json"
}

train_all() {
    for method in "${methods[@]}"; do train "$1" "$method" "${@:2}"; done
}

percent() {
    jq -r "$1 * 10000 | round / 100" "$2"
}

# under_attack MODEL [OPTION...]: balanced accuracy.
under_attack() {
    "$tempr" audit "$1" "${test_files[@]}" --checks evasion --limit "$attacked_rows" "${@:2}" \
        -o "$out/audit" --json >"$out/audit.json"
    percent .checks.evasion.balanced_robust_accuracy "$out/audit.json"
}

heading() {
    printf '\n| %s | Plain | REDNN | Adversarial |\n| --- | --: | --: | --: |\n' "$1"
}

# row TITLE COMMAND...: runs the command for each method, which it gets as its last argument.
row() {
    local line="| $1 |"
    for method in "${methods[@]}"; do line+=" $("${@:2}" "$method") |"; done
    echo "$line"
}

field() { percent "$2" "$out/$1-$3.json"; }
cost() { awk "{ printf \"%.1f\", $1 }" "$out/base-$2.cost"; }
attacked() { under_attack "$out/base-${!#}.onnx" "${@:1:$#-1}"; }

# sweep TITLE OPTION VALUE...
sweep() {
    heading "$1"
    for value in "${@:3}"; do
        train_all sweep train "$2" "$value"
        row "\`$value\`" field sweep .test.balanced_accuracy
    done
}

part_summary() {
    heading "On the test rows, %"
    for figure in balanced_accuracy accuracy majority_baseline precision recall f1; do
        row "${figure//_/ }" field base ".test.$figure"
    done
    row "weights that are not zero" field base '.nonzero_weights / .weights'
    row "balanced accuracy under the full audit at $budget" attacked --eps "$budget"
    train_all half train --weights fp16
    row "balanced accuracy in fp16" field half .test.balanced_accuracy
    # shellcheck disable=SC2016 # awk reads these
    {
        row "seconds to train" cost '$1'
        row "peak memory, MB" cost '$2 / 1024'
    }
}

part_attacks() {
    local -A settings=([fgsm]="" [pgd]="--steps 40 --restarts 1" [uniform]="--steps 1" [negation]="")
    local options
    for name in fgsm pgd uniform negation; do
        read -ra options <<<"--attacks $name ${settings[$name]}"
        heading "$name: ε; clipped / unclipped"
        for eps in 0 0.{1..9} 1; do
            row "$eps" clipped_and_not --eps "$eps" "${options[@]}"
        done
    done
}

clipped_and_not() {
    local clipped
    clipped=$(attacked "$@")
    echo "$clipped / $(attacked --no-clip "$@")"
}

part_flips() {
    heading "Labels flipped, %"
    for share in {0..50..5}; do
        flip_labels "$share"
        train_all flipped flipped
        row "$share" field flipped .test.balanced_accuracy
    done
}

part_depth() { sweep Depth --arch {1,2,3}'*[dense(128) relu]'; }
part_width() { sweep Width --arch '4*[dense('{16,32,64}') relu]'; }
part_epochs() { sweep Epochs --epochs 2 5 20; }

for part in "${parts[@]}"; do
    [[ " ${all_parts[*]} " == *" $part "* ]] || { echo "'$part' is not one of: ${all_parts[*]}" >&2 && exit 2; }
done
shopt -s inherit_errexit
mkdir -p "$out"
split_file "$benign" benign
split_file "$attack" attack
[[ " ${parts[*]} " != *" "@(summary|attacks)" "* ]] || train_all base train
for part in "${parts[@]}"; do "part_$part" | tee "$out/$part.md"; done

#!/usr/bin/env bash
# From Fashion-MNIST to audited C.  usage: demo.sh TEMPR OUTPUT_FOLDER
set -euo pipefail
tempr=$1 out=$2 here=$(dirname "$0")
data=/usr/share/datasets/fashion-mnist
train=$data/train-images-idx3-ubyte.gz test=$data/t10k-images-idx3-ubyte.gz
classes=t-shirt,trouser,pullover,dress,coat,sandal,shirt,sneaker,bag,boot

step() {
    printf '\n$ %s\n' "$*"
    "$@"
}

step "$tempr" train "$train" --test "$test" --classes $classes -o "$out/float.onnx"
step "$tempr" compress "$out/float.onnx" "$train" --test "$test" -o "$out/int8.onnx"
step "$tempr" audit "$out/int8.onnx" "$test" --limit 400 -o "$out/audit"
step "$tempr" export "$out/int8.onnx" -o "$out/c"
step "$tempr" predict "$out/int8.onnx" "$test" -o "$out/host.npy"
step "${CC:-cc}" -std=c99 -O3 -Wall -I"$out/c" "$out/c/net.c" "$here/agree.c" -o "$out/agree"
gzip -dc "$test" >"$out/images.idx"
step "$out/agree" "$out/images.idx" "$out/host.npy" 2000

printf '\nThe report is %s\n' "$(realpath "$out/audit/report.html")"

# Accepts a node of GPUs: their memory, host links, peer links, arithmetic and all-reduce.
# docs/fleet.md has the job.
#
# The floors are published ones, from NVIDIA's DCGM, Azure's health checks and AMD's guide;
# vendor/floors.yaml has their sources. Put your contract's in their place. The last entry of each list
# lets any other model run, to be held only to its peers.
name: acceptance
require: {gpus: 1}
measure: {cache: warm, warmup: 4, samples: 10, rounds: 3}
x-any: &any {device: "*", bandwidth: any}
x-copies: &copies {launches_per_sample: 16}
x-host-floors: &host-floors
  - {device: "*A100-SXM4-80GB*", bandwidth: ">= 21 GB/s"}
  - {device: "*H100 80GB HBM3*", bandwidth: ">= 48 GB/s"}
  - {device: "*MI300X*", bandwidth: ">= 48 GB/s"}
  - *any
benchmarks:
  - name: memory
    workload: stream
    params: {op: triad, bytes: 2GiB, dtype: fp64}
    expect:
      - {device: "*T4*", bandwidth: ">= 183 GB/s"}
      - {device: "*A100-SXM4-80GB*", bandwidth: ">= 1173 GB/s"}
      - {device: "*H100 80GB HBM3*", bandwidth: ">= 1905 GB/s"}
      - *any
  - name: upload
    workload: memcpy
    params: {direction: h2d, bytes: 512MiB}
    measure: *copies
    expect: *host-floors
  - name: download
    workload: memcpy
    params: {direction: d2h, bytes: 512MiB}
    measure: *copies
    expect: *host-floors
  # Without a floor, since a node with one GPU skips it. Azure asks 238 GB/s of an A100, and 335 GB/s of
  # an H100.
  - name: peer
    workload: memcpy
    params: {direction: peer, initiator: dst, src: each, dst: each, bytes: 512MiB}
    measure: *copies
  - name: arithmetic
    workload: rnn_relu
    params: {seq_len: 50, batch: 64, hidden_size: 1024, dtype: fp16}
  # The shape and data of RVS's stress test. Only the vendor's library is held to the floor; gpubench's
  # own kernel needs no library, and is held to its peers.
  - name: gemm
    workload: gemm
    params: {impl: [library, builtin], m: 4864, n: 4096, k: 8192, lda: 8320, ldb: 8320, ldc: 4992,
             layout: tn, dtype: fp16, pattern: trig, heat_seconds: 2}
    measure: {launches_per_sample: 16}
    expect:
      - {device: "*MI300X*", where: {impl: library}, flops: ">= 523 TFLOP/s"}
      - {device: "*", flops: any}
  # Over however many GPUs there are. A node with one, or without NCCL or RCCL, skips it.
  - name: all_reduce
    workload: collective
    params: {op: all_reduce, bytes: 1GiB}
    measure: &collectives {warmup: 5, samples: 3, launches_per_sample: 20}
  - name: all_reduce_of_8
    workload: collective
    params: {op: all_reduce, bytes: 16GiB, ranks: 8}
    measure: *collectives
    expect:
      - {device: "8 x *A100-SXM4-80GB*", bandwidth: ">= 228 GB/s"}
      - {device: "8 x *H100 80GB HBM3*", bandwidth: ">= 460 GB/s"}
      - {device: "8 x NVIDIA H200", bandwidth: ">= 431 GB/s"}
      - {device: "8 x *MI300X*", bandwidth: ">= 314 GB/s"}
      - *any
  - name: latency
    workload: cache_latency
    params: {bytes: 4 x llc}
    threshold: 5%

# Work that PyTorch can also do, by our fastest kernel and by cuDNN at its best: FlagGems' shapes,
# one of DeepBench's with its input projected, and the driver's copies and fills.
name: peers
measure: {rounds: 3, max_time: 200ms, cache: cold}
benchmarks:
  - name: rnn
    workload: rnn_relu
    params: {has_h0: true, dtype: [fp32, fp16, bf16], impl: [auto, cudnn]}
    cases:
      - {seq_len: 16, batch: 4, hidden_size: 32}
      - {seq_len: 32, batch: 8, hidden_size: 64}
      - {seq_len: 64, batch: 16, hidden_size: 128}
      - {seq_len: 50, batch: 16, hidden_size: 1760}
  - workload: memcpy
    cases:
      - {direction: d2d, bytes: 1GiB}
      - {direction: [h2d, d2h], bytes: 256MiB}
  - workload: memset
    params: {bytes: 2GiB}
  # mamf-finder's best shape on an H100. PyTorch takes the library's first suggestion.
  - workload: gemm
    measure: {cache: warm}
    params: {m: 2048, n: 2048, k: 13312, dtype: bf16, algorithm: 1, impl: [library, builtin]}

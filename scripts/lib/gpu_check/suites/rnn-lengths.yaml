# Two lengths part a recurrence's fixed cost from that of a step. Between 128 and 129 steps, the
# projection becomes a launch of its own, so the times show whether it does so at the right length.
name: rnn-lengths
measure: {rounds: 3, max_time: 100ms, cache: warm}
benchmarks:
  - name: length
    workload: rnn_relu
    params:
      batch: 16
      dtype: [fp32, fp16]
      impl: [auto, cudnn]
      seq_len: [16, 128, 129, 1024]
      hidden_size: [32, 128]

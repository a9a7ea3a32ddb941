# rnn_relu from 32 to 512 hidden units, on both sides of each width at which a GPU's kernel or its
# layout changes. A vendor's library is skipped if it is not installed.
name: rnn-widths
measure: {max_time: 100ms}
benchmarks:
  - name: width
    workload: rnn_relu
    params:
      seq_len: 64
      batch: 16
      dtype: [fp32, fp16]
      hidden_size: [32, 33, 64, 65, 128, 129, 160, 161, 192, 193, 224, 225, 256, 257, 320, 321, 384,
                    385, 512]
      impl: [auto, cudnn]

# A Triton RNN against torch.nn.RNN and gpubench's own, at FlagGems' shapes. It needs both, and a GPU.
benchmarks:
  - name: python
    workload: kernel
    cases: &shapes
      - {seq_len: 16, batch: 4, hidden_size: 32}
      - {seq_len: 32, batch: 8, hidden_size: 64}
      - {seq_len: 64, batch: 16, hidden_size: 128}
    kernel:
      python: rnn.py
      entry: rnn
      args:
        - {name: x, type: fp32, shape: [seq_len, batch, hidden_size], role: in, init: normal}
        # The module keeps a copy of the weights, so they must not change between launches.
        - {name: w_ih, type: fp32, shape: [hidden_size, hidden_size], role: in,
           init: &weights {distribution: normal, std: 0.05, fixed: true}}
        - {name: w_hh, type: fp32, shape: [hidden_size, hidden_size], role: in, init: *weights}
        - {name: b_ih, type: fp32, shape: [hidden_size], role: in, init: *weights}
        - {name: b_hh, type: fp32, shape: [hidden_size], role: in, init: *weights}
        - {name: y, type: fp32, shape: [seq_len, batch, hidden_size], role: return}
      check: {reference: rnn_plain}
      work: {flop_count: 4 * seq_len * batch * hidden_size * hidden_size}
    variants: {torch: {entry: rnn_torch, setup: make_module}, triton: {}}
  - name: builtin
    workload: rnn_relu
    cases: *shapes

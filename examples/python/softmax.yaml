# A Triton kernel against PyTorch's. It needs both, and a GPU.
benchmarks:
  - name: softmax
    workload: kernel
    params: {rows: [1Ki, 64Ki], columns: 1024, dtype: [fp16, bf16]}
    tune: {num_warps: [4, 2, 8]}
    kernel:
      python: softmax.py
      entry: softmax
      args:
        - {name: x, type: dtype, shape: [rows, columns], role: in, init: normal}
        - {name: y, type: dtype, shape: [rows, columns], role: return}
      check: {reference: softmax_plain}
      work:
        read_bytes: rows * columns * sizeof(dtype)
        written_bytes: rows * columns * sizeof(dtype)
    variants: {torch: {entry: softmax_torch}, triton: {}}

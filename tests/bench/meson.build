dsbench_path = '-DDSBENCH_PATH="@0@"'.format(dsbench.full_path())

gdeflate_peer = shared_module('gdeflate-peer', 'gdeflate_peer.c', dependencies: codec)

test('bench',
  executable('test-bench',
    'codec.c', 'compare.c', 'duel.c', 'host.c', 'level.c', 'load.c', 'order.c', 'queues.c', 'read.c', 'run.c',
    'soak.c', 'stream.c', 'sweep.c', 'usage.c',
    c_args: [
      dsbench_path,
      '-DREFERENCE_PATH="@0@"'.format(gdeflate_peer.full_path()),
    ],
    dependencies: [support, bench, made_textures],
  ),
  args: criterion_args,
  depends: [dsbench, dstord, dsctl, gdeflate_peer],
  timeout: test_timeout,
)

encode_peer = shared_module('encode-peer', 'encode_peer.c', dependencies: encode)

test('bench-encode',
  executable('test-bench-encode', 'encode.c', 'run.c',
    c_args: [
      dsbench_path,
      '-DPEER_PATH="@0@"'.format(encode_peer.full_path()),
      get_option('b_sanitize') == 'none' ? [] : '-DSANITIZED',
    ],
    dependencies: [support, bench, imagefile],
  ),
  args: criterion_args,
  depends: [dsbench, encode_peer],
  timeout: test_timeout,
)

if has_vulkan
  test('bench-gpu', with_driver,
    args: ['lavapipe',
      executable('test-bench-gpu', 'gpu.c', 'run.c',
        c_args: dsbench_path,
        dependencies: [support, bench, made_textures],
      ),
      criterion_args,
    ],
    depends: [dsbench, dsbench_gpu, dstord],
    timeout: test_timeout,
  )
endif

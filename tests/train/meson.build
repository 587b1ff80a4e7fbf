test('train',
  executable('test-train', 'train.c', '../../train/cluster.c', dependencies: [made_textures, paint, support]),
  args: criterion_args,
  depends: train_bcpack,
  timeout: test_timeout,
)

train_bcpack = executable('train-bcpack', 'cluster.c', 'main.c', 'samples.c', dependencies: encode)

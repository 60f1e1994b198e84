"""An interpreter of PTX on the CPU, with which the tests run the compiled CUDA kernels without a GPU."""

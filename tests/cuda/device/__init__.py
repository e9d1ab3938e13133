"""Tests of the CUDA back end that hold on a real GPU and on the simulated one."""

"""PyTorch models on `npu`, through torch_npu and Foothill, beside the same on `cpu`."""

"""A wgpu program whose results are checked against NumPy's. It is a test and a benchmark."""

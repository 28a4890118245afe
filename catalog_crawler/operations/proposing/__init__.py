"""The parts of `propose` that need the network: the sample, the rest of its list or series, and its fixture."""

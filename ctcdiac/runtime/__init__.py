"""How code runs on a machine: compiling kernels, choosing a device, and storing and speeding up networks."""

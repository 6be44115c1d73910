"""Times gradport beside JAX and PyTorch. `./dev bench --help` lists the options."""

gradport_test(sampler gradport_sampling)
target_compile_options(sampler_test PRIVATE -O1)  # Its targets run on the host.

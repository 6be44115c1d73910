gradport_test(fit gradport_fit absl::strings)
target_compile_options(fit_test PRIVATE -O1)  # Its objectives run on the host.

gradport_test(random_graphs gradport_support)
target_sources(random_graphs_test PRIVATE device_checks.cc generator.cc sampler.cc steps.cc)

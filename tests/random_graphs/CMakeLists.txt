gradport_test(random_graphs gradport_support)
target_sources(random_graphs_test PRIVATE device_checks.cc generator.cc loop_steps.cc sampler.cc steps.cc)

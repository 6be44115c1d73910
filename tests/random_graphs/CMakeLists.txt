add_library(gradport_random_graphs STATIC generator.cc loop_steps.cc sampler.cc steps.cc)
target_compile_options(gradport_random_graphs PRIVATE -O0)
target_link_libraries(gradport_random_graphs PUBLIC gradport_support)

gradport_test(random_graphs gradport_random_graphs)
target_sources(random_graphs_test PRIVATE device_checks.cc)

gradport_test(matrix_engine gradport_language gradport_support Eigen3::Eigen)
target_sources(matrix_engine_test PRIVATE fixture.cc)

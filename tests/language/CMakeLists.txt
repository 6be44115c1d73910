gradport_test(language gradport_language gradport_support Eigen3::Eigen)

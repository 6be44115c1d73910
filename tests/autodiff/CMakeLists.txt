gradport_test(autodiff gradport_support Eigen3::Eigen)

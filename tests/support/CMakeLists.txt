gradport_library(support gradport_reference gradport_autodiff gradport_device GTest::gtest
  gradport_runtime)

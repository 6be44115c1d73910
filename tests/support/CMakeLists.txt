gradport_library(support gradport_reference gradport_autodiff gradport_device GTest::gtest
  $<TARGET_NAME_IF_EXISTS:gradport_runtime>)

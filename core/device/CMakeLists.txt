gradport_library(device gradport_base OpenCL::OpenCL absl::flat_hash_map absl::function_ref
  absl::hash absl::str_format ${CMAKE_DL_LIBS})
target_compile_definitions(gradport_device PUBLIC
  CL_HPP_TARGET_OPENCL_VERSION=120 CL_HPP_MINIMUM_OPENCL_VERSION=120 CL_TARGET_OPENCL_VERSION=120)

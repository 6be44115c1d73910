add_library(faulty_opencl MODULE faulty_opencl.cc)
target_compile_definitions(faulty_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)
# It is also loaded into the linker that PoCL starts, which has no sanitizer.
target_compile_options(faulty_opencl PRIVATE -fno-sanitize=all)
target_link_options(faulty_opencl PRIVATE -fno-sanitize=all)
target_link_libraries(faulty_opencl PRIVATE gradport_options ${CMAKE_DL_LIBS})
set_target_properties(faulty_opencl PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

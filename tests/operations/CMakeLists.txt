foreach(module faulty_disk faulty_opencl)
  add_library(${module} MODULE ${module}.cc)
  # It is also loaded into the linker that PoCL starts, which has no sanitizer.
  target_compile_options(${module} PRIVATE -fno-sanitize=all)
  target_link_options(${module} PRIVATE -fno-sanitize=all)
  target_link_libraries(${module} PRIVATE gradport_options ${CMAKE_DL_LIBS})
  set_target_properties(${module} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()
target_compile_definitions(faulty_opencl PRIVATE CL_TARGET_OPENCL_VERSION=120)

foreach(module fake_driver faulty_disk faulty_opencl)
  add_library(${module} MODULE ${module}.cc)
  target_compile_definitions(${module} PRIVATE CL_TARGET_OPENCL_VERSION=120)
  # Some are also loaded into the linker that PoCL starts, which has no sanitizer.
  target_compile_options(${module} PRIVATE -fno-sanitize=all)
  target_link_options(${module} PRIVATE -fno-sanitize=all)
  target_link_libraries(${module} PRIVATE gradport_options ${CMAKE_DL_LIBS})
  set_target_properties(${module} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endforeach()

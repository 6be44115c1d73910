# One library a folder, so that a dependency in the wrong direction does not link.

add_library(gradport_options INTERFACE)
target_include_directories(gradport_options INTERFACE ${PROJECT_SOURCE_DIR})
target_compile_options(gradport_options INTERFACE
  -Wall -Wextra $<$<BOOL:${GRADPORT_WERROR}>:-Werror>
  -Wno-missing-field-initializers -Wno-sign-compare -ffp-contract=off
  # GCC 12 takes the move of an empty absl::InlinedVector for a read of uninitialised memory.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-uninitialized -Wno-maybe-uninitialized>
  # It also takes the files of a unity build for headers.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)

# gradport_library(NAME DEPENDENCY...) builds every .cc of the current folder as gradport_NAME.
function(gradport_library name)
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_library(gradport_${name} STATIC ${sources})
  target_link_libraries(gradport_${name} PUBLIC $<BUILD_INTERFACE:gradport_options> ${ARGN})
endfunction()

# gradport_test(NAME DEPENDENCY...) builds every *_test.cc of the current folder as NAME_test.
function(gradport_test name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cc)
  add_executable(${name}_test ${sources})
  target_compile_options(${name}_test PRIVATE -O0)  # Tests spend their time in the product.
  target_link_libraries(${name}_test PRIVATE gradport_options GTest::gmock_main ${ARGN})
  add_test(NAME ${name} COMMAND ${name}_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# Adds every subfolder that has a CMakeLists.txt.
function(gradport_subfolders)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

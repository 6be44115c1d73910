cmake_minimum_required(VERSION 3.25)
project(gradport VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2")

option(GRADPORT_TESTS "Build the tests and benchmarks" ON)
option(GRADPORT_UNITY "Compile core/inference, and each target outside core/, as one unit" ON)
option(GRADPORT_WERROR "Make warnings errors" OFF)
set(GRADPORT_PYARROW "" CACHE PATH "The folder of the Python package pyarrow, to read Parquet")
set(GRADPORT_SANITIZE "" CACHE STRING "What to give to clang's -fsanitize")
if(GRADPORT_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS")
  # Debian's abseil has GCC's symbols, which clang gives only in the mode of version 17.
  add_compile_options(-fsanitize=${GRADPORT_SANITIZE} -fno-sanitize-recover=all
    -fclang-abi-compat=17 -Wno-deprecated-declarations)
  add_link_options(-fsanitize=${GRADPORT_SANITIZE})
endif()

find_package(absl CONFIG REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(OpenCL REQUIRED)
include(cmake/find_protobuf.cmake)
find_package(gRPC CONFIG REQUIRED)
# Newer abseils, when built for release, lack the destructor that a mutex calls without this.
if(absl_VERSION VERSION_GREATER_EQUAL 20240116)
  target_compile_definitions(gRPC::grpc++ INTERFACE NDEBUG)
endif()
# With this macro, protobuf's maps get a member that its compiled library does not know of.
if(GRADPORT_SANITIZE MATCHES thread)
  target_compile_options(protobuf::libprotobuf INTERFACE -U__SANITIZE_THREAD__)
endif()
find_package(ZLIB REQUIRED)

include(cmake/targets.cmake)

add_subdirectory(proto)
add_subdirectory(core)

# From here on, most of a file's time would go into the headers of gRPC or GoogleTest. In core/,
# private names of mathematics would meet, and could change which overload is called.
set(CMAKE_UNITY_BUILD ${GRADPORT_UNITY})
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(server)
add_subdirectory(client/cpp)
add_subdirectory(client/cli)
if(GRADPORT_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

include(cmake/install.cmake)

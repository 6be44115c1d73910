cmake_minimum_required(VERSION 3.25)
project(least_squares LANGUAGES C CXX)

find_package(gradport CONFIG REQUIRED)

add_executable(least_squares main.cc)
target_link_libraries(least_squares PRIVATE gradport::client)

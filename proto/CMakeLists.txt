# gradport_proto has the messages, and gradport_grpc adds the service's stubs.
# Both are included as "gradport/v1/NAME.pb.h" and "gradport/v1/service.grpc.pb.h".

add_custom_target(generated_headers)

# gradport_protos(TARGET LANGUAGE IMPORT_DIR PROTO...) generates "cpp" or "grpc" code for TARGET.
function(gradport_protos target language import_dir)
  set(out ${CMAKE_CURRENT_BINARY_DIR})
  list(TRANSFORM ARGN PREPEND ${import_dir}/ OUTPUT_VARIABLE protos)
  set(suffix .pb)
  if(language STREQUAL grpc)
    set(suffix .grpc.pb)
    set(plugin --plugin=protoc-gen-grpc=$<TARGET_FILE:gRPC::grpc_cpp_plugin>)
  endif()
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto" "${out}/\\1${suffix}.cc" OUTPUT_VARIABLE sources)
  list(TRANSFORM ARGN REPLACE "(.*)\\.proto" "${out}/\\1${suffix}.h" OUTPUT_VARIABLE headers)
  add_custom_command(
    OUTPUT ${sources} ${headers}
    COMMAND protobuf::protoc -I ${import_dir} --${language}_out=${out} ${plugin} ${protos}
    DEPENDS ${protos})
  add_custom_target(${target}_${language}_headers DEPENDS ${headers})
  add_dependencies(generated_headers ${target}_${language}_headers)
  target_sources(${target} PRIVATE ${sources})
  target_include_directories(${target} SYSTEM PUBLIC $<BUILD_INTERFACE:${out}>)
endfunction()

add_library(gradport_proto STATIC)
gradport_protos(gradport_proto cpp ${CMAKE_CURRENT_SOURCE_DIR}
  gradport/v1/array.proto gradport/v1/formula.proto gradport/v1/graph.proto gradport/v1/jobs.proto
  gradport/v1/local.proto gradport/v1/predict.proto gradport/v1/sample.proto
  gradport/v1/service.proto)
target_link_libraries(gradport_proto PUBLIC protobuf::libprotobuf)

add_library(gradport_grpc STATIC)
gradport_protos(gradport_grpc grpc ${CMAKE_CURRENT_SOURCE_DIR}
  gradport/v1/jobs.proto gradport/v1/local.proto gradport/v1/service.proto)
target_link_libraries(gradport_grpc PUBLIC gradport_proto gRPC::grpc++)

gradport_library(jobs gradport_access gradport_wire gradport_grpc ${SQLITECPP}
  SQLite::SQLite3 ZLIB::ZLIB)

gradport_library(jobs gradport_server ${SQLITECPP} SQLite::SQLite3)

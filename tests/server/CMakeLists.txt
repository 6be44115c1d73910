gradport_test(server gradport_server)

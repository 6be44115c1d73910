gradport_test(client gradport_client)

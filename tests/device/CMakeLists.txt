gradport_test(device gradport_device)

gradport_test(files gradport_files)

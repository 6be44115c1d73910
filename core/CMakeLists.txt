gradport_subfolders()

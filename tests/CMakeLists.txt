find_package(GTest CONFIG REQUIRED)

gradport_subfolders()

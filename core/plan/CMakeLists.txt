gradport_library(plan gradport_graph)

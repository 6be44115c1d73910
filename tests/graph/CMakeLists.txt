gradport_test(graph gradport_graph)

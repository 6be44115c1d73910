jet gp_jet_constant(double x) { return gp_jet_variable(x, 0, 0); }
